import { layoutOf, type Shape } from './shape.js';

const XSD_TYPES: Record<string, string> = { number: 'xs:double', integer: 'xs:integer', boolean: 'xs:boolean' };

const tag = (name: string, attributes: string, content: string[] = []): string[] =>
  content.length
    ? [`<xs:${name}${attributes}>`, ...content.map((line) => `  ${line}`), `</xs:${name}>`]
    : [`<xs:${name}${attributes}/>`];

const AS_WRITTEN = tag('attribute', ' name="type" fixed="string"');
const TEXT = tag('complexType', ' name="text" mixed="true"', AS_WRITTEN);

/** Writes the XSD of a descriptor whose root element is `root`. It cannot express rules that involve several values. */
export function writeXsd(root: string, shape: Shape): string {
  const schema = tag('schema', ' xmlns:xs="http://www.w3.org/2001/XMLSchema"', [...element(root, shape, ''), ...TEXT]);
  return ['<?xml version="1.0" encoding="UTF-8"?>', ...schema, ''].join('\n');
}

function element(name: string, shape: Shape, occurs: string, extra: string[] = []): string[] {
  const head = ` name="${name}"${occurs}`;
  const { scalars, fields = {}, list, map } = layoutOf(shape);
  if (list && map) return tag('element', `${head} type="xs:anyType"`);
  if (isPlain(shape) && scalars.length === 1 && !extra.length) return simple('element', head, shape);

  const members = Object.entries(fields).filter(([key]) => !key.startsWith('$'));
  const required = (key: string): boolean => shape.required?.includes(key) ?? false;
  const children = members
    .filter(([key, field]) => !(required(key) && isPlain(field)))
    .flatMap(([key, field]) => element(key, field, required(key) ? '' : ' minOccurs="0"'));
  const attributes = members
    .filter(([, field]) => layoutOf(field).scalars.length > 0)
    .flatMap(([key, field]) => {
      const use = required(key) && isPlain(field) ? ' use="required"' : '';
      return simple('attribute', ` name="${key}"${use}`, field);
    });
  if (scalars.includes('string') && !fields.type) attributes.push(...AS_WRITTEN);

  const many = list ?? map;
  const key = map ? tag('attribute', ' name="name" type="xs:string" use="required"') : [];
  const entries =
    many && tag('sequence', '', element(many.entry, many.of, ' minOccurs="0" maxOccurs="unbounded"', key));
  const content = [...(entries ?? (children.length ? tag('all', '', children) : [])), ...attributes, ...extra];
  return tag('element', head, tag('complexType', scalars.length ? ' mixed="true"' : '', content));
}

function isPlain(shape: Shape): boolean {
  const { fields, list, map } = layoutOf(shape);
  return !(fields ?? list ?? map);
}

function simple(kind: 'element' | 'attribute', head: string, shape: Shape): string[] {
  const { scalars } = layoutOf(shape);
  const text = kind === 'element' ? 'text' : 'xs:string';
  if (!shape.enum) return tag(kind, `${head} type="${(scalars.length === 1 && XSD_TYPES[scalars[0]!]) || text}"`);
  const values = shape.enum.flatMap((value) => tag('enumeration', ` value="${String(value)}"`));
  return tag(kind, head, tag('simpleType', '', tag('restriction', ' base="xs:string"', values)));
}
