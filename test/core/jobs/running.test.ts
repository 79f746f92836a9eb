import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { finished, nodeJob, scratchController } from '../../support/controller.js';
import { scratch } from '../../support/scratch.js';

const PRINT_ARGUMENTS = 'console.log(JSON.stringify(process.argv.slice(1)))';
const textOf = ({ path }) => readFileSync(path, 'utf8');

test('arguments reach the program byte for byte', async () => {
  const args = ["it's", 'a b', '$HOME', 'c(4,2*7)', '', 'two\nlines', '"; echo `id` #', '\\', '*', 'größe 漢 🙂'];
  const controller = await scratchController();
  const parameters = { word: '${vcpus} $(id)' };
  const { id } = await finished(
    controller,
    nodeJob(PRINT_ARGUMENTS, { args: [...args, '--${word}', '$${word}'], parameters }),
  );
  expect(JSON.parse(await controller.logs(id))).toEqual([...args, '--${vcpus} $(id)', '${word}']);
});

test('inputs are staged in and outputs collected, and the originals are safe from the job', async () => {
  const directory = scratch({ 'in/a 1.txt': 'one', 'in/a 2.txt': 'two' });
  const script = `const files = process.argv.slice(1);
    fs.writeFileSync('all.out', files.map((file) => fs.readFileSync(file)).join('+'));
    fs.writeFileSync(files[0], 'spoilt')`;
  const application = { args: ['${texts}'], inputs: { texts: 'in/*.txt' }, outputs: ['*.out'] };
  const controller = await scratchController();
  const job = await finished(controller, nodeJob(script, application, { directory }));
  expect(job.outputs.map((output) => [output.name, textOf(output)])).toEqual([['all.out', 'one+two']]);
  expect(readFileSync(join(directory, 'in/a 1.txt'), 'utf8')).toBe('one');
  expect(await controller.history.list({})).toMatchObject([
    { status: 'succeeded', runtimeS: job.runtimeS, parameters: { inputFiles: 2 } },
  ]);
});

test.each([
  ['a missing output', nodeJob('', { outputs: ['result.tsv'] }), 'result.tsv'],
  ['a non-zero exit', nodeJob('process.exit(3)'), '3'],
  ['a program that is not there', nodeJob('', { command: ['no-such-program'] }), 'no-such-program'],
])('%s fails the job once, and is named', async (_, job, cause) => {
  const { status, reason, attempts } = await finished(await scratchController(), job);
  expect([status, attempts.length]).toEqual(['failed', 1]);
  expect(reason).toContain(cause);
});

test('a missing input is refused at submission', async () => {
  const job = nodeJob('', { inputs: { data: '*.dat' } }, { directory: scratch() });
  await expect((await scratchController()).submit(job)).rejects.toThrow('no file matches "*.dat"');
});

test('a study deals out every file once, runs only its failed part again, and merges last', async () => {
  const directory = scratch(Object.fromEntries([1, 2, 3, 4, 5].map((n) => [`${n}.dat`, `${n}`])));
  const script = `const [marks, part, ...files] = process.argv.slice(1);
    fs.appendFileSync(marks, part);
    if (part === '1' && fs.readFileSync(marks, 'utf8').split('1').length === 2) process.exit(1);
    fs.writeFileSync('part-' + part + '.txt', files.map((file) => fs.readFileSync(file)).join(''))`;
  const merge = { command: ['sh', '-c', 'cat part-*.txt > all.txt'], outputs: ['all.txt'] };
  const application = {
    args: [join(directory, 'marks'), '${part}', '${data}'],
    inputs: { data: '*.dat' },
    outputs: ['part-*.txt'],
    split: { over: 'data', parts: 3, merge },
  };
  const job = await finished(
    await scratchController(),
    nodeJob(script, application, { directory, retry: { onFailure: true } }),
  );
  expect(job.attempts.map(({ kind, parts }) => [kind, parts.length])).toEqual([
    ['work', 3],
    ['work', 1],
    ['merge', 1],
  ]);
  expect([...readFileSync(join(directory, 'marks'), 'utf8')].sort()).toEqual(['0', '1', '1', '2']);
  expect([...textOf(job.outputs[0])].sort().join('')).toBe('12345');
});

test('a quoted configuration is binding', async () => {
  const controller = await scratchController();
  const job = nodeJob(PRINT_ARGUMENTS, { args: ['${level}'], parameters: { level: { min: 1, max: 9 } } });
  const { configuration } = (await controller.plan(job)).ranked.at(-1);
  const { id } = await finished(controller, job, { configuration });
  expect(JSON.parse(await controller.logs(id))).toEqual([`${configuration.parameters.level}`]);
  await expect(
    controller.submit(job, { configuration: { resource: 'here', parameters: { level: 10 } } }),
  ).rejects.toThrow('level');
});

test('a job may use what the job before it has yet to make', async () => {
  const directory = scratch();
  const controller = await scratchController();
  const waitsForGo = `setInterval(() => fs.existsSync(process.argv[1]) && process.exit(), 10)`;
  const first = await controller.submit(nodeJob(waitsForGo, { args: [join(directory, 'go')] }));
  const reader = nodeJob('console.log(fs.readFileSync("go", "utf8"))', { inputs: { signal: 'go' } }, { directory });
  const second = await controller.submit(reader, { after: [first.id] });
  expect(second.status).toBe('waiting');
  writeFileSync(join(directory, 'go'), 'now');
  await controller.wait(second.id);
  expect(await controller.logs(second.id)).toBe('now\n');
});

test('cancelling ends the program, and teaches nothing', async () => {
  const controller = await scratchController();
  const { id } = await controller.submit(nodeJob('console.log(String(process.pid)); setInterval(() => {}, 1000)'));
  const pid = await vi.waitUntil(async () => Number(await controller.logs(id)), { timeout: 30_000 });
  await controller.cancel(id);
  expect((await controller.wait(id)).status).toBe('cancelled');
  expect(() => process.kill(pid, 0)).toThrow('ESRCH');
  expect(await controller.history.list({})).toEqual([]);
});
