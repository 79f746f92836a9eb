import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { XmlDocument, XsdValidator } from 'libxml2-wasm';
import { expect, test } from 'vitest';
import { jobFileKind, shapeOf, writeXsd } from '../../descriptors/index.js';
import { jobIn } from '../support/descriptors.js';

const pieces = ['a', 'é', '漢', '😀', ' ', '\n', '\t', '\r', '<', '&', '"', "'", '\\', ']]>', '1', '.', ',', 'true'];
const text = fc.oneof(fc.string({ unit: fc.constantFrom(...pieces) }), fc.constantFrom('1.10', '007', 'TRUE', '\nx\n'));
const name = text.map((some) => some.replace(/\p{Cc}/gu, '') || 'n');
const positive = fc.oneof(fc.integer({ min: 1 }), fc.double({ min: 1e-9, max: 1e15, noNaN: true }));
const value = fc.oneof(text, positive, fc.integer(), fc.boolean());
const formula = fc.constantFrom('1 < 2', 'a == "b" and\n c', '3');

const list = (entry, minLength = 0) => fc.array(entry, { minLength, maxLength: 3 });
const map = (key, entry) => fc.dictionary(key, entry, { maxKeys: 3, noNullPrototype: true });
const some = (fields, ...requiredKeys) => fc.record(fields, { requiredKeys, noNullPrototype: true });
const layers = (layer) => fc.uniqueArray(layer, { selector: ({ name }) => name, minLength: 1, maxLength: 3 });

const parameter = fc.oneof(
  value,
  some({ values: list(value, 1) }, 'values'),
  some({ min: fc.integer({ max: 0 }), max: fc.nat(), step: fc.constantFrom(0.5, 2) }, 'min', 'max'),
  some({ formula }, 'formula'),
);
const named = (prefix) => name.map((rest) => prefix + rest);
const env = map(fc.constantFrom('A', 'b_1'), value);
const extensions = map(name, fc.oneof(value, list(value, 1), fc.record({ key: value }, { noNullPrototype: true })));

const jobs = some(
  {
    name,
    application: some(
      {
        name,
        version: name,
        parameters: map(named('application '), parameter),
        command: list(text, 1),
        inputs: map(named('input '), fc.oneof(name, list(name, 1))),
        outputs: list(named('out')),
        env,
        model: some({ formula, coefficients: list(name) }, 'formula', 'coefficients'),
        extensions,
      },
      'name',
    ),
    resources: layers(
      some(
        {
          name,
          parameters: map(named('resource '), parameter),
          backend: name,
          options: extensions,
          setup: list(text),
          maxRuntimeS: positive,
          tags: list(name),
        },
        'name',
      ),
    ),
    environments: layers(some({ name, extensions }, 'name')),
    storage: layers(some({ name }, 'name')),
    constraints: list(formula),
    requires: list(name),
    utility: fc.oneof(formula, some({ time: positive, cost: positive, energy: positive }, 'time')),
    deadline: fc.oneof(positive, some({ withinS: positive, probability: fc.constant(0.95) }, 'withinS')),
    budget: fc.oneof(positive, some({ cost: positive, probability: fc.constant(0.5) }, 'cost')),
    expectedRuns: fc.integer({ min: 1 }),
    retry: some({ attempts: fc.integer({ min: 1, max: 100 }), onFailure: fc.boolean() }),
  },
  'application',
  'resources',
);

// The manual's rules, written out afresh: the reader takes its own from the schema.
const LISTS = {
  ...{ command: 'arg', outputs: 'output', coefficients: 'coefficient', values: 'value', setup: 'line' },
  ...{ resources: 'resource', environments: 'environment', storage: 'store', constraints: 'constraint' },
  ...{ tags: 'tag', requires: 'tag', input: 'path', entry: 'item', option: 'item' },
};
const MAPS = {
  ...{ parameters: 'parameter', inputs: 'input', env: 'variable', options: 'option' },
  ...{ extensions: 'entry', entry: 'entry', option: 'entry' },
};
const escaped = (some) => String(some).replace(/[<>&"\t\n\r]/g, (one) => `&#${one.charCodeAt(0)};`);

function xmlOf(tag, content, head = '') {
  const element = (attributes, inside) => `<${tag}${head}${attributes}>${inside}</${tag}>`;
  if (typeof content !== 'object') {
    const mayBeMisread = typeof content === 'string' && /^\s*([\d.,]+|true)\s*$|\n.*\n/i.test(content);
    return element(mayBeMisread ? ' type="string"' : '', escaped(content));
  }
  if (Array.isArray(content)) return element('', content.map((entry) => xmlOf(LISTS[tag], entry)).join('\n'));
  const members = Object.entries(content);
  if (MAPS[tag])
    return element('', members.map(([key, one]) => xmlOf(MAPS[tag], one, ` name="${escaped(key)}"`)).join(''));
  const isAttribute = ([key, one]) => typeof one !== 'object' && !/^(utility|version|step|probability)$/.test(key);
  const attributes = members.filter(isAttribute).map(([key, one]) => ` ${key}="${escaped(one)}"`);
  const children = members.filter((member) => !isAttribute(member)).map(([key, one]) => xmlOf(key, one));
  return element(attributes.join(''), children.join('\n'));
}

test('any job reads the same from JSON and from XML, and its XML is valid by the XSD', async () => {
  const xsd = XsdValidator.fromDoc(XmlDocument.fromString(writeXsd('job', shapeOf(jobFileKind.schema))));
  const holds = fc.asyncProperty(jobs, async (job) => {
    const xml = xmlOf('job', job);
    expect(await jobIn({ 'job.json': job })).toEqual(job);
    expect(await jobIn({ 'job.xml': xml })).toEqual(job);
    xsd.validate(XmlDocument.fromString(xml));
  });
  await fc.assert(holds, { numRuns: 100, endOnFailure: true });
});

test("the manual's job is the same in both forms", async () => {
  const page = readFileSync('docs/descriptors.md', 'utf8');
  const [json, xml] = ['json', 'xml'].map((form) => page.split(`\`\`\`${form}\n`)[1].split('```')[0]);
  const job = { ...JSON.parse(json), $schema: undefined };
  expect([await jobIn({ 'job.json': json }), await jobIn({ 'job.xml': xml })]).toEqual([job, job]);
});
