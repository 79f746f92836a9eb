import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { loadWorkflow } from '../../../plugins/readers/index.js';
import { dataPath, hasData } from '../../support/data.js';
import { scratch } from '../../support/scratch.js';

const read = (content, name = 'workflow', warn = undefined) =>
  loadWorkflow(join(scratch({ [name]: content }), name), warn);
const graphOf = ({ tasks }) => tasks.map(({ name, estimateS, after = [] }) => [name, estimateS, after]);
const dax = (body) => `<adag xmlns="http://pegasus.isi.edu/schema/DAX">\n${body}\n</adag>`;
const LINK = '<child ref="b"><parent ref="a"/></child>';
const SCHLOUDER = '[boots]\n29 16 3\n[tasks]\na 11.1 5 ~ 6 5.5 0 0 0.5\nb 11.2 7.5 ~ 9 8 0 0 1 -> a\n';

describe('a workflow', () => {
  it("keeps its tasks' cores, and a run's makespan and machines", async () => {
    const machines = [{ cpu: { coreCount: 24 } }, { cpu: { coreCount: 8 } }];
    const execution = { makespanInSeconds: 90, machines, tasks: [{ id: 'a', runtimeInSeconds: 5, coreCount: 4 }] };
    const current = { specification: { tasks: [{ id: 'a' }] }, execution };
    const early = { makespan: 90, machines: [{ cpu: { count: 32 } }], jobs: [{ name: 'a', runtime: 5, cores: 4 }] };
    for (const workflow of [current, early]) {
      expect(await read({ workflow })).toMatchObject({ makespanS: 90, cloud: { vms: 32 }, tasks: [{ cores: 4 }] });
    }
    const job = '<job id="a" runtime="5"><profile namespace="pegasus" key="cores">4</profile></job>';
    expect((await read(dax(job))).tasks[0].cores).toBe(4);
  });

  it.each(
    Object.entries({
      'our JSON': {
        tasks: [
          { name: 'a', estimateS: 5 },
          { name: 'b', estimateS: 7.5, after: ['a'] },
        ],
      },
      'our XML': `<workflow><tasks><task name="a" estimateS="5"/>
        <task name="b" estimateS="7.5"><after><task>a</task></after></task></tasks></workflow>`,
      'WfFormat 1.5': {
        workflow: {
          specification: {
            tasks: [
              { id: 'a', name: 'step', children: ['b'] },
              { id: 'b', name: 'step', parents: ['a'] },
            ],
          },
          execution: {
            tasks: [
              { id: 'b', runtimeInSeconds: 7.5 },
              { id: 'a', runtimeInSeconds: 5 },
            ],
          },
        },
      },
      'WfFormat 1.4': {
        workflow: {
          tasks: [
            { name: 'a', id: '1', runtimeInSeconds: 5, children: ['b'] },
            { name: 'b', id: '2', runtimeInSeconds: 7.5 },
          ],
        },
      },
      'WfFormat 1.2': {
        workflow: {
          jobs: [
            { name: 'a', runtime: 5 },
            { name: 'b', runtime: 7.5, parents: ['a'] },
          ],
        },
      },
      'DAX 2': dax(`<job id="a" runtime="5"/><job id="b" runtime="7.5"/>${LINK}`),
      'DAX 3': dax(
        `<job id="a" runtime="5"/><job id="b"><profile namespace="pegasus" key="runtime">7.5</profile></job>${LINK}`,
      ),
      Schlouder: SCHLOUDER,
      'Schlouder without measurements': 'a 0 5\nb 0 7.5 -> a',
      'Schlouder from Windows': `\uFEFFRun of Monday\r\n\r\n${SCHLOUDER.replaceAll('\n', '\r\n').replace('tasks', 'Tasks')}`,
      'Schlouder from a spreadsheet': SCHLOUDER.replaceAll(' ', ';').replaceAll('.', ','),
    }),
  )('in %s is known by its content', async (_, content) => {
    expect(graphOf(await read(content))).toEqual([
      ['a', 5, []],
      ['b', 7.5, ['a']],
    ]);
  });

  it("keeps a Schlouder run's boots and walltimes, and takes one submission as one moment", async () => {
    const { boots, tasks } = await read(gzipSync(`${SCHLOUDER}c 60 1 ~ -1 0 0 0 0\n`), 'run.tasks.gz');
    expect(boots).toEqual([{ orderedS: 16, durationS: 32 }]);
    expect(tasks.map(({ submitS, runtimeS }) => [submitS, runtimeS])).toEqual([
      [11.1, 6],
      [11.1, 9],
      [60, undefined],
    ]);
  });

  it("warns of a DAX's runtime below zero", async () => {
    const warnings = [];
    const { tasks } = await read(dax('<job id="a" runtime="-0.4"/>'), 'w.dax', (text) => warnings.push(text));
    expect([tasks[0].estimateS, warnings]).toEqual([0, [expect.stringMatching(/:2: a runtime below 0 counts as 0/)]]);
  });

  it.each([
    ['ok 0 1\nend 0 1 -> a\na 0 1 -> ok b\nb 0 1 -> a\n', /:3: the tasks form a cycle: "a" after "b" after "a"$/],
    ['a 0 1 -> a\n', /:1: the tasks form a cycle: "a" after "a"/],
    ['first 0 1\nb 0 1 -> frist\n', /:2: "b" comes after "frist", which is no task here; did you mean "first"/],
    ['a 0 1\na 0 2\n', /:2: the task "a" is given twice/],
    [SCHLOUDER.slice(0, -12), /:5: .*cut off/],
    [SCHLOUDER.slice(0, SCHLOUDER.lastIndexOf('~')), /:5: .*cut off/],
    ['[tasks]\na 0 NaN\n', /:2: .*malformed/],
    ['[boots]\n29 16 3\n', /must have 1 to 1,000,000 tasks, and this has 0/],
    ['Dear all,\nno tasks today.\n', /this is no workflow/],
    [dax('<job id="a"/>'), /:2: the job "a" has no runtime/],
    [dax('<job id="a" runtime="long"/>'), /:2: the runtime must be/],
    [dax(`<job id="b" runtime="1"/>\n${LINK}`), /:3: there is no job "a"/],
    [dax('<job id="a" runtime="1"/>').slice(0, -4), /not well-formed XML/],
    ['<html/>', /must be <workflow> or <adag>/],
    [{ workflow: { specification: { tasks: [{ id: 'a' }] } } }, /:5: the task "a" has no runtimeInSeconds/],
    [{ workflow: { tasks: [{ name: 'a', runtime: -1 }] } }, /runtime: must be at least 0/],
    ['{ "workflow": { "tasks": [', /not valid JSON/],
    [{ tasks: [{ name: 'a', estimate: 1 }] }, /did you mean "estimateS"/],
  ])('that is at fault is refused with the cause (%#)', async (content, message) => {
    await expect(read(content)).rejects.toThrow(message);
  });

  it('may be a chain, or a cycle, far longer than the stack is deep', async () => {
    const chain = Array.from({ length: 20_000 }, (_, i) => `t${i + 1} 0 1 -> t${i}`).join('\n');
    expect((await read(`t0 0 1\n${chain}`)).tasks).toHaveLength(20_001);
    await expect(read(`t0 0 1 -> t20000\n${chain}`)).rejects.toThrow(/after \.\.\. after "t0"$/);
  });
});

it.runIf(hasData('the public workflows')).each([
  ['wfformat/montage-chameleon-2mass-025d-001.json', 619],
  ['wfformat/bacass-dirt02-001.json', 11],
  ['dax/Epigenomics_100.xml', 100],
  ['dax/Montage_25.xml', 25],
  ['schlouder/montage-asap.tasks', 97],
])('the public workflow %s is read whole', async (path, count) => {
  expect((await loadWorkflow(dataPath('workflows', path))).tasks).toHaveLength(count);
});
