// `npm run schemas` writes the shipped schemas anew, by updating these snapshots.
import { readFileSync } from 'node:fs';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { XmlDocument, XsdValidator } from 'libxml2-wasm';
import { globSync } from 'tinyglobby';
import { describe, expect, test } from 'vitest';
import * as descriptors from '../../descriptors/index.js';

const { shapeOf, writeXsd } = descriptors;
const kinds = Object.entries(descriptors).flatMap(([name, kind]) => (name.endsWith('Kind') ? [kind] : []));
const schemaOf = (root) => shapeOf(kinds.find((kind) => kind.root === root).schema);

test.each(kinds)('the shipped schemas of <$root> are current', async ({ root, schema }) => {
  const shape = { title: `mapek ${root}`, ...shapeOf(schema) };
  const json = JSON.stringify(shape, (key, value) => (key === 'xmlEntry' ? undefined : value), 2);
  await expect(`${json}\n`).toMatchFileSnapshot(`../../descriptors/schemas/${root}.schema.json`);
  await expect(writeXsd(root, shape)).toMatchFileSnapshot(`../../descriptors/schemas/${root}.xsd`);
});

describe('other validators', () => {
  const isValidJson = (root, value) => new Ajv2020({ strict: false }).validate(schemaOf(root), value);
  const checkXml = (text) => {
    const document = XmlDocument.fromString(text);
    const { name } = document.root;
    XsdValidator.fromDoc(XmlDocument.fromString(writeXsd(name, schemaOf(name)))).validate(document);
  };
  const named = globSync('examples/**/*.json', { ignore: '**/node_modules' }).flatMap((file) => {
    const value = JSON.parse(readFileSync(file, 'utf8'));
    const root = /([\w-]+)\.schema\.json$/.exec(value.$schema)?.[1];
    return root ? [{ file, root, value }] : [];
  });

  test.each(named)('accept $file', ({ root, value }) => {
    expect(isValidJson(root, value)).toBe(true);
  });

  test.each(globSync('examples/**/*.xml'))('accept %s', (file) => {
    expect(() => checkXml(readFileSync(file, 'utf8'))).not.toThrow();
  });

  test('refuse a misspelt key and a wrong type', () => {
    expect(isValidJson('job', { aplication: { name: 'a' } })).toBe(false);
    expect(isValidJson('job', { expectedRuns: 'many' })).toBe(false);
    expect(() => checkXml('<job><aplication name="a"/></job>')).toThrow('aplication');
    expect(() => checkXml('<job expectedRuns="many"/>')).toThrow('many');
  });
});
