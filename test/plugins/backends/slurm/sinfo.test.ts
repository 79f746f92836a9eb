import { expect, test } from 'vitest';
import { nodeCapacity, selectNodes } from '../../../../plugins/backends/slurm/sinfo.js';

const parseCapacity = (text, options) => nodeCapacity(selectNodes(text, options), options);

const SINFO = `Scheduled maintenance on Friday
mapek|a1|main*|up|8/24/0/32|65536|(null)|2-12:00:00|1-infinite
mapek|a2|main*|up|0/0/32/32|65536|(null)|2-12:00:00|1-infinite
mapek|a2|gpu|up|0/0/32/32|65536|(null)|infinite|1-2
mapek|g1|gpu|up|0/64/0/64|524288|gpu:a100:4(S:0,1),gpu:t4:2,mps:400|infinite|1-2
mapek|g2|gpu|up|0/64/0/64|524288|gpu:3|infinite|1-2
`;

test('the default partition counts a node that is down, but not its cores as free', () => {
  expect(parseCapacity(SINFO, {})).toEqual({
    nodes: 2,
    vcpus: 32,
    memoryGib: 64,
    gpus: 0,
    totalVcpus: 64,
    freeVcpus: 24,
    maxRuntimeS: 216_000,
  });
});

test.each([
  ['NO', {}, undefined],
  ['NO', { exclusive: true }, 32],
  ['EXCLUSIVE', {}, 32],
])('with OverSubscribe=%s and %j, the cores of an exclusive node are %s', (mode, options, cores) => {
  const row = `mapek|a1|main*|up|0/32/0/32|65536|(null)|infinite|1-infinite|(null)|${mode}`;
  expect(parseCapacity(row, options).exclusiveVcpus).toBe(cores);
});

test('a partition may limit the nodes of a job, and no limit is not a limit of 0', () => {
  expect(parseCapacity(SINFO, { partition: 'gpu' })).toMatchObject({ nodes: 2, gpus: 6, maxRuntimeS: undefined });
  expect(parseCapacity(SINFO, { partition: 'gpu', gpuType: 'a100' }).gpus).toBe(4);
});

test('a node in two partitions counts once', () => {
  expect(parseCapacity(SINFO, { partition: 'main,gpu' })).toMatchObject({ nodes: 4, totalVcpus: 192 });
});

test.each([
  ['10', 600],
  ['4:00', 240],
  ['2-12', 216_000],
  ['3-00:00', 259_200],
  ['1-02:03:04', 93_784],
  ['UNLIMITED', undefined],
  ['Partition_Limit', undefined],
  ['', undefined],
])('the limit %j is %s s', (limit, seconds) => {
  expect(parseCapacity(`mapek|a|p*|up|0/1/0/1|1|(null)|${limit}|1`, {})).toMatchObject({
    maxRuntimeS: seconds,
    memoryGib: undefined,
  });
});

test.each([
  ['intel', ['a', 'b']],
  ['intel&ib', ['b']],
  ['ib,amd', ['c']],
  ['[amd|intel]', ['a', 'b', 'c']],
  ['amd|intel&ib', ['b', 'c']],
  ['intel|(amd&slow)', ['a', 'b']],
  ['amd*1', ['a', 'b', 'c']],
])('the constraint %s leaves the nodes %j', (constraint, names) => {
  const rows = Object.entries({ a: 'intel', b: 'intel,ib', c: 'amd,ib' });
  const text = rows.map(([node, features]) => `mapek|${node}|p*|up|0/1/0/1|1|(null)|10|2-3|${features}`).join('\n');
  expect(selectNodes(text, { constraint }).map(({ node }) => node)).toEqual(names);
  expect(parseCapacity(text, { constraint }).minNodes).toBe(2);
});
