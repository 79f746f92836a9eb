import { z } from 'zod';

/** The part of JSON Schema that says how a descriptor is laid out in XML. */
export interface Shape {
  type?: string | string[];
  description?: string;
  enum?: unknown[];
  properties?: Record<string, Shape>;
  required?: string[];
  additionalProperties?: Shape | false;
  items?: Shape;
  anyOf?: Shape[];
  oneOf?: Shape[];
  /** The element's name for each entry of this list or map. Set it with `.meta({ xmlEntry })`. */
  xmlEntry?: string;
}

/** The forms that a value may take, with unions flattened. A form that is not allowed is missing. */
export interface XmlLayout {
  /** JSON types of the plain values allowed, the preferred one first. */
  scalars: string[];
  fields?: Record<string, Shape>;
  list?: { entry: string; of: Shape };
  map?: { entry: string; of: Shape };
}

const ANYTHING: XmlLayout = {
  scalars: ['number', 'string', 'boolean'],
  list: { entry: 'item', of: {} },
  map: { entry: 'entry', of: {} },
};

export function shapeOf(schema: z.ZodType): Shape {
  return z.toJSONSchema(schema, { io: 'input' }) as Shape;
}

export function layoutOf(shape: Shape): XmlLayout {
  const choices = shape.anyOf ?? shape.oneOf;
  if (choices) return choices.map(layoutOf).reduce(mergeLayouts);
  if (shape.type === undefined) return ANYTHING;
  if (shape.type === 'array') return { scalars: [], list: { entry: shape.xmlEntry ?? 'item', of: shape.items ?? {} } };
  if (shape.type !== 'object') return { scalars: [shape.type].flat() };
  if (shape.properties) return { scalars: [], fields: shape.properties };
  return { scalars: [], map: { entry: shape.xmlEntry ?? 'entry', of: shape.additionalProperties || {} } };
}

function mergeLayouts(a: XmlLayout, b: XmlLayout): XmlLayout {
  const fields = (a.fields ?? b.fields) && { ...a.fields, ...b.fields };
  return { ...a, ...b, fields, scalars: [...a.scalars, ...b.scalars] };
}
