import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { jobIn, refusalOf } from '../support/descriptors.js';

// The same key stands on the same line in both forms.
const LAYERS = {
  json: [
    `"application": { "name": "sort", "launch": "mpi",
       "command": ["sort", "\${sizeGb}"],
       "parameters": {
         "sizeGb": 10,
         "half": { "formula": "sizeGb / 2" } } }`,
    `"resources": [{ "name": "cluster",
       "maxRuntimeS": 3600,
       "parameters": {
         "nodes": { "min": 1, "max": 8 },
         "vcpus": 4 } }]`,
    `"constraints": [
       "nodes >= 1"]`,
  ],
  xml: [
    `<application name="sort" launch="mpi">
       <command><arg>sort</arg><arg>\${sizeGb}</arg></command>
       <parameters>
         <parameter name="sizeGb">10</parameter>
         <parameter name="half" formula="sizeGb / 2"/></parameters></application>`,
    `<resources><resource name="cluster">
       <maxRuntimeS>3600</maxRuntimeS>
       <parameters>
         <parameter name="nodes" min="1" max="8"/>
         <parameter name="vcpus">4</parameter></parameters></resource></resources>`,
    `<constraints>
       <constraint>nodes >= 1</constraint></constraints>`,
  ],
};
const FILE = { json: (...keys) => `{${keys.join(',\n')}}`, xml: (...keys) => `<job>${keys.join('\n')}</job>` };
const INCLUDE = {
  json: (names) => `"include": ${JSON.stringify(names)}`,
  xml: (names) => `<include>${names.map((name) => `<file>${name}</file>`).join('')}</include>`,
};
const [APPLICATION, RESOURCES, CONSTRAINTS] = [0, 1, 2];

/** What is wrong, the layer and its line, the change that makes it so, and the cause. */
const FAULTS = [
  ['a typo', RESOURCES, 2, [/maxRuntimeS/g, 'maxRuntime'], 'unknown key; did you mean "maxRuntimeS"?'],
  ['a key in capitals', APPLICATION, 3, [/parameters/g, 'Parameters'], 'did you mean "parameters"?'],
  ['a typo in a known parameter', RESOURCES, 5, ['vcpus', 'vCPU'], 'did you mean "vcpus"?'],
  ['a wrong type', RESOURCES, 2, ['3600', 'true'], 'resources[0].maxRuntimeS: must be a number, not'],
  ['half a node', RESOURCES, 4, [/1(.*)8/, '0.5$18.5'], 'nodes: must be a whole number of at least 1, not 0.5'],
  ['an empty range', RESOURCES, 4, ['1', '9'], 'the range is empty: min 9 is above max 8'],
  ['a cycle', APPLICATION, 5, ['sizeGb / 2', 'half / 2'], 'the formulas make a cycle: half → half'],
  ['an unknown name in a formula', APPLICATION, 5, ['sizeGb /', 'sizeG /'], 'did you mean "sizeGb"?'],
  ['an unknown name in a command', APPLICATION, 2, ['{sizeGb', '{size'], 'unknown name "size"'],
  ['an unknown name in a constraint', CONSTRAINTS, 2, ['nodes', 'node'], 'did you mean "nodes"?'],
  ['an unknown environment', APPLICATION, 1, ['mpi', 'MPI'], 'no environment "MPI"; did you mean "mpi"?'],
  ['a name in two layers', RESOURCES, 5, ['vcpus', 'half'], 'it is also in the application layer'],
  ['a formula that is cut short', CONSTRAINTS, 2, ['>= 1', '>='], 'cannot read the formula'],
];

describe.each(['json', 'xml'])('in %s', (form) => {
  const [job, names] = [`job.${form}`, ['application', 'site/resources', 'constraints'].map((n) => `${n}.${form}`)];
  const changed = (layer, change) => LAYERS[form].map((text, i) => (i === layer ? text.replace(...change) : text));
  const whole = (layers) => ({ [job]: FILE[form](...layers) });
  const apart = (layers) => ({
    [job]: FILE[form](INCLUDE[form](names)),
    ...Object.fromEntries(layers.map((text, i) => [names[i], FILE[form](text)])),
  });

  test('layers in separate files make the same job as one file', async () => {
    expect(await jobIn(apart(LAYERS[form]))).toEqual(await jobIn(whole(LAYERS[form])));
  });

  test.each(FAULTS)('%s is named with its file and line', async (_, layer, line, change, cause) => {
    const layers = changed(layer, change);
    const [inOne, inSeveral] = [await refusalOf(whole(layers)), await refusalOf(apart(layers))];
    expect(inOne.split(': ')[0]).toBe(`${job}:${5 * layer + line}`);
    expect(inSeveral.split(': ')[0]).toBe(`${names[layer]}:${line}`);
    for (const message of [inOne, inSeveral]) expect(message).toContain(cause);
  });

  test('a job with no feasible configuration names the constraint', async () => {
    expect(await refusalOf(whole(changed(CONSTRAINTS, ['>= 1', '>= 9'])))).toMatch(/^job\.\w+:\d+: [^]*nodes >= 9/);
  });

  test('a missing layer is named', async () => {
    expect(await refusalOf(whole([LAYERS[form][APPLICATION]]))).toBe(`${job}:1: resources: is missing`);
  });

  test.each([
    ['makes a cycle', FILE[form](INCLUDE[form]([job])), `${names[2]}:1: including ${job} makes a cycle`],
    ['is missing', FILE[form](INCLUDE[form](['gone'])), `${names[2]}:1: cannot include gone: there is no such file`],
    ['repeats a layer', FILE[form](LAYERS[form][0]), `${names[2]}:1: application: is also given in ${names[0]}`],
    ['is empty', '', `${names[2]}:1: the file is empty`],
    ['is oversized', ' '.repeat(3e6), `${names[2]}:1: the file is larger than the limit of 2 MiB`],
  ])('an included file that %s is named', async (_, content, message) => {
    expect(await refusalOf({ ...apart(LAYERS[form]), [names[2]]: content })).toBe(message);
  });

  test('the size limit holds for what an archive unpacks to', async () => {
    const files = { [`${job}.gz`]: gzipSync(Buffer.alloc(2e7, ' ')) };
    expect(await refusalOf(files)).toBe(`${job}.gz:1: the file is larger than the limit of 2 MiB`);
  });

  test.each([40, 100_000])('nesting %i deep is refused', async (depth) => {
    const [open, close] = form === 'json' ? ['[', ']'] : ['<a>', '</a>'];
    const files = { [job]: `\n${open.repeat(depth)}${close.repeat(depth)}` };
    expect(await refusalOf(files)).toBe(`${job}:2: nesting is deeper than the limit of 32`);
  });

  test('a key that is given twice is refused', async () => {
    const files = whole([...LAYERS[form], LAYERS[form][CONSTRAINTS]]);
    expect(await refusalOf(files)).toBe(`${job}:13: "constraints" is given twice`);
  });

  test('__proto__ cannot be a key', async () => {
    expect(await refusalOf(whole(changed(RESOURCES, ['vcpus', '__proto__'])))).toContain(':10: "__proto__" cannot');
  });
});

test('JSON and XML include each other, and a fault in a joined list is traced to its own file', async () => {
  const files = {
    'job.json': FILE.json(INCLUDE.json(['more.xml']), ...LAYERS.json),
    'more.xml': '<job><resources>\n<resource name="cloud"/>\n<resource name="cluster"/>\n</resources></job>',
  };
  expect(await refusalOf(files)).toBe('more.xml:3: resources[2].name: "cluster" is defined twice');
});

test('too many keys or entries are refused as a whole', async () => {
  const many = Array.from({ length: 10_001 }, (_, i) => [`p${i}`, []]);
  expect(await refusalOf({ 'job.json': { application: { name: 'a', parameters: Object.fromEntries(many) } } })).toBe(
    'job.json:4: application.parameters: has more keys than the limit of 10000',
  );
  expect(await refusalOf({ 'job.json': { resources: many } })).toBe(
    'job.json:2: resources: is longer than the limit of 10000',
  );
});

describe('XML entities', () => {
  const tenfold = Array.from({ length: 12 }, (_, i) => `<!ENTITY e${i + 1} "${`&e${i};`.repeat(10)}">`).join('');

  test.each([
    ['of text', '<!DOCTYPE job [<!ENTITY e12 "x">]>'],
    ['that multiply', `<!DOCTYPE job [<!ENTITY e0 "x">${tenfold}]>`],
    ['from a file', '<!DOCTYPE job [<!ENTITY e12 SYSTEM "note.txt">]>'],
    ['from a DTD', '<!DOCTYPE job SYSTEM "note.txt">'],
  ])('%s are refused', async (_, doctype) => {
    const files = { 'job.xml': `<?xml version="1.0"?>\n${doctype}\n<job><name>&e12;</name></job>`, 'note.txt': 'x' };
    expect(await refusalOf(files)).toBe('job.xml:2: a DOCTYPE and its entities are not allowed');
  });

  test('that are not declared are named', async () => {
    expect(await refusalOf({ 'job.xml': '<job>\n<name>&nbsp;</name></job>' })).toMatch(/^job.xml:2: .*'nbsp'/);
  });
});
