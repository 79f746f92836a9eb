import { readdirSync, readFileSync, readlinkSync } from 'node:fs';

/** The command lines of the processes whose working folder is that of one of the order's parts. */
export function processesIn({ token }) {
  return readdirSync('/proc').flatMap((pid) => {
    try {
      const isInside = new RegExp(`${token}/part-\\d+/work`).test(readlinkSync(`/proc/${pid}/cwd`));
      return isInside ? readFileSync(`/proc/${pid}/cmdline`, 'utf8') : [];
    } catch {
      return [];
    }
  });
}
