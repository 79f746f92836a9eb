import type { Parsed } from './json.js';
import { hint, InputError, type Path } from './problem.js';
import { layoutOf, type Layout, type Shape } from './shape.js';
import type { XmlNode } from './xml.js';

const NUMBER = /^[-+]?((0|[1-9]\d*)(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i;

/**
 * Turns XML into the data that the same descriptor has in JSON. The schema says which is meant wherever XML cannot:
 * a list of one or a field, a number or text. What does not fit is kept as it is, for validation to name.
 */
export function mapXml(root: XmlNode, shape: Shape, file: string): Parsed {
  const lines = new Map<string, number>();
  const fail = ({ line }: XmlNode, message: string): never => {
    throw new InputError({ file, line, message });
  };

  function read(node: XmlNode, shape: Shape, path: Path): unknown {
    lines.set(path.join('\0'), node.line);
    const layout = layoutOf(shape);
    const { list, map, scalars } = layout;
    const first = node.children[0]?.name;
    const attributes = Object.keys(node.attributes);
    if (!first && attributes.join() === 'type' && node.attributes.type === 'string' && scalars.length) return node.text;
    if (!first && !attributes.length && (scalars.length || node.text.trim())) return scalar(node.text, layout);
    if (node.text.trim()) fail(node, `<${node.name}> has stray text: "${node.text.trim().slice(0, 40)}"`);
    if (list && !attributes.length && (first === list.entry || !(map ?? layout.fields))) {
      return entries(node, list.entry).map((child, i) => read(child, list.of, [...path, i]));
    }
    const members = map ? entries(node, map.entry).map(named) : node.children;
    const shapeAt = (key: string): Shape => map?.of ?? layout.fields?.[key] ?? {};
    const data = new Map(attributes.map((key) => [key, scalar(node.attributes[key]!, layoutOf(shapeAt(key)))]));
    for (const member of members) {
      if (data.has(member.name)) fail(member, `"${member.name}" is given twice`);
      if (member.name === '__proto__') fail(member, '"__proto__" cannot be a key');
      data.set(member.name, read(member, shapeAt(member.name), [...path, member.name]));
    }
    return Object.fromEntries(data);
  }

  function entries(node: XmlNode, entry: string): XmlNode[] {
    const odd = node.children.find((child) => child.name !== entry);
    if (odd) fail(odd, `<${odd.name}> cannot stand in <${node.name}>${hint(odd.name, [entry])}`);
    return node.children;
  }

  /** `<parameter name="nodes">` is to a map what `<nodes>` is to an object. */
  function named(node: XmlNode): XmlNode {
    const { name, ...attributes } = node.attributes;
    return { ...node, attributes, name: name ?? fail(node, `<${node.name}> needs a name attribute`) };
  }

  const lineOf = (path: Path): number => lines.get(path.join('\0')) ?? lineOf(path.slice(0, -1));
  return { value: read(root, shape, []), locate: (path) => ({ file, line: lineOf(path) }) };
}

function scalar(text: string, { scalars }: Layout): unknown {
  const word = text.trim();
  if (scalars.some((type) => type === 'number' || type === 'integer') && NUMBER.test(word)) return Number(word);
  if (scalars.includes('boolean') && /^(true|false)$/i.test(word)) return word.toLowerCase() === 'true';
  return text;
}
