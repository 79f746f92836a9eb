/** Descriptors allow 200 characters. */
const MAX_NAME_LENGTH = 150;

/** For each id, a name that no other VM has: its own if that is unique, and otherwise `name [id]`. */
export function distinctNames(vms: Iterable<{ id: string; name: string }>): Map<string, string> {
  const names = new Map<string, string>();
  for (const { id, name } of vms) names.set(id, name.replace(/\p{Cc}/gu, ' ').slice(0, MAX_NAME_LENGTH));
  const uses = new Map<string, number>();
  for (const name of names.values()) uses.set(name, (uses.get(name) ?? 0) + 1);
  for (const [id, name] of names) {
    if (uses.get(name)! > 1 || name === '' || name.endsWith(']')) names.set(id, `${name} [${id}]`);
  }
  return names;
}
