import type { Parsed } from './json.js';
import { didYouMean, InputError, type Path } from '../problem.js';
import { layoutOf, type XmlLayout, type Shape } from './shape.js';
import type { XmlNode } from './xml.js';

const NUMBER = /^[-+]?((0|[1-9]\d*)(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i;
const WITH_COMMA = /^[-+]?(\d+,\d+|\d{1,3}(,\d{3})+\.\d+|\d{1,3}(\.\d{3})+,\d+)$/;

/**
 * Turns XML into the data that the same descriptor has in JSON. The schema resolves what is ambiguous in XML:
 * a list of one or a field, a number or text. Content that does not fit the schema is kept, so that validation reports it.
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
    if (list && !map && !first && !attributes.length && !node.text.trim()) return [];
    if (!first && !attributes.length && (scalars.length || node.text.trim())) return leaf(node, layout);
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
      // An unknown element's content is dropped, since errors about it would hide the misspelt name.
      const isKnown = map ?? Object.hasOwn(layout.fields ?? {}, member.name);
      const node = isKnown ? member : { ...member, attributes: {}, children: [] };
      data.set(member.name, read(node, shapeAt(member.name), [...path, member.name]));
    }
    return Object.fromEntries(data);
  }

  function leaf(node: XmlNode, layout: XmlLayout): unknown {
    const word = node.text.trim();
    if (prefersNumber(layout) && layout.scalars.includes('string') && WITH_COMMA.test(word)) {
      fail(node, `"${word}" may be a number or text; write a number with no comma, or add type="string"`);
    }
    // Formatters put a long text on a line of its own.
    const isIndented = /^[ \t]*\n.*\n[ \t]*$/.test(node.text);
    return scalar(isIndented ? word : node.text, layout);
  }

  function entries(node: XmlNode, entry: string): XmlNode[] {
    const odd = node.children.find((child) => child.name !== entry);
    if (odd) fail(odd, `<${odd.name}> cannot stand in <${node.name}>${didYouMean(odd.name, [entry])}`);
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

const prefersNumber = ({ scalars }: XmlLayout): boolean => scalars[0] !== 'string';

/** Where text comes first among the types allowed, as for a variable, `1.10` and `True` stay as they were written. */
function scalar(text: string, layout: XmlLayout): unknown {
  const { scalars } = layout;
  const word = text.trim();
  let value: number | boolean | undefined;
  if (scalars.some((type) => type === 'number' || type === 'integer') && NUMBER.test(word)) value = Number(word);
  if (scalars.includes('boolean') && /^(true|false)$/i.test(word)) value = word.toLowerCase() === 'true';
  if (value === undefined) return text;
  // An id of many digits would lose its last ones.
  const mayNormalize = prefersNumber(layout) && !(scalars.includes('string') && /^-?\d{16,}$/.test(word));
  return mayNormalize || String(value) === text ? value : text;
}
