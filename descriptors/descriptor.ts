import type { z } from 'zod';
import { readBytes } from './syntax/file.js';
import { parseJson, type Parsed } from './syntax/json.js';
import { InputError } from './problem.js';
import { shapeOf } from './syntax/shape.js';
import { validate } from './validation.js';
import { mapXml } from './syntax/xml-mapping.js';
import { parseXml } from './syntax/xml.js';

/** A kind of descriptor. Its JSON Schema, XSD and XML reader all follow from `schema`. */
export interface DescriptorKind<S extends z.ZodType> {
  /** The root element in XML, and the name of the shipped schemas. */
  root: string;
  schema: S;
  mostBytes: number;
}

export const isXmlFile = (file: string): boolean => /\.xml(\.gz)?$/i.test(file);

/** Reads a descriptor from a file: XML if its name ends in `.xml`, and otherwise JSON. */
export async function readDescriptor<S extends z.ZodType>(
  file: string,
  { root, schema, mostBytes }: DescriptorKind<S>,
): Promise<Parsed<z.output<S>>> {
  const bytes = await readBytes(file, mostBytes);
  const parseAsXml = async (): Promise<Parsed> => {
    const element = await parseXml(bytes, file);
    if (element.name === root) return mapXml(element, shapeOf(schema), file);
    throw new InputError({ file, line: element.line, message: `the root must be <${root}>, not <${element.name}>` });
  };
  const { value, locate } = isXmlFile(file) ? await parseAsXml() : parseJson(bytes, file);
  return { value: validate(schema, value, locate), locate };
}
