import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { InputError, parseXml, readBytes, type XmlNode } from 'mapek/plugin';

export interface Property {
  value: string;
  /** No job can change it. */
  isFinal: boolean;
}
export type SiteProperties = ReadonlyMap<string, Property>;

/** In the order in which Hadoop reads them: a later file overrides an earlier one. */
const FILES = ['core-site.xml', 'hdfs-site.xml', 'mapred-site.xml', 'yarn-site.xml'];
const MAX_BYTES = 2 ** 22;
const MAX_SUBSTITUTIONS = 20;

/** Reads the `*-site.xml` files of a folder such as `/etc/hadoop/conf`. */
export async function readSiteFiles(folder: string): Promise<SiteProperties> {
  const present = await readdir(folder);
  const files = FILES.filter((name) => present.includes(name)).map((name) => join(folder, name));
  if (files.length === 0) throw new InputError(`${folder} holds none of ${FILES.join(', ')}`);
  const properties = new Map<string, Property>();
  for (const file of files) {
    const { children } = await parseXml(await readBytes(file, MAX_BYTES), file);
    for (const property of children.filter(({ name }) => name === 'property')) {
      const [name, value] = [readField(property, 'name'), readField(property, 'value')];
      if (!name || value === undefined || properties.get(name)?.isFinal) continue;
      properties.set(name, { value, isFinal: readField(property, 'final') === 'true' });
    }
  }
  return new Map(
    [...properties].map(([name, one]) => [name, { ...one, value: expandVariables(one.value, properties) }]),
  );
}

const readField = ({ children, attributes }: XmlNode, field: string): string | undefined =>
  (children.find(({ name }) => name === field)?.text ?? attributes[field])?.trim();

function expandVariables(value: string, properties: SiteProperties): string {
  let text = value;
  for (let i = 0; i < MAX_SUBSTITUTIONS; i++) {
    text = text.replace(/\$\{([^}$ ]+)\}/, (whole, name: string) => properties.get(name)?.value ?? whole);
  }
  return text;
}

/** Reads a number that may end in a binary prefix, as `128m` does. */
export function parseSize(property: Property | undefined): number | undefined {
  const [, digits, prefix] = /^(\d+)([kmgtpe]?)$/i.exec(property?.value ?? '') ?? [];
  return digits ? Number(digits) * 1024 ** ' kmgtpe'.indexOf(prefix!.toLowerCase() || ' ') : undefined;
}
