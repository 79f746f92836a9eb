// What the cluster backends cost the controller. The schedulers and the cloud give a prepared answer.
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { virtualClusters } from 'mapek/cloud';
import { AttemptFolders, localHost, shellQuote } from 'mapek/kit';
import { sge } from 'mapek/sge';
import { slurm } from 'mapek/slurm';
import { medianMs, report } from './measure.js';

const folder = mkdtempSync(join(tmpdir(), 'mapek-bench-'));
process.on('exit', () => rmSync(folder, { recursive: true }));
const prepare = [`PATH=${shellQuote(folder)}:$PATH`];
const range = (length) => Array.from({ length }, (_, i) => i);

function says(program, text) {
  writeFileSync(join(folder, `${program}.txt`), text);
  writeFileSync(join(folder, program), '#!/bin/sh\ncat "$0.txt"\n', { mode: 0o755 });
}

function orderOf(token, parts) {
  const frame = { resource: { name: 'cluster' }, nodes: 1, launch: 'single', env: {}, outputs: ['*'] };
  return { ...frame, token, folder: join(folder, token), parts };
}

const xmlRow = (i) =>
  `<job_list><JB_job_number>${i}</JB_job_number><JB_name>t${i}</JB_name><state>r</state></job_list>`;
const textRow = (i) => `mapek|${i}|RUNNING|1|2|0:05|t${i}|None`;
for (const count of [1000, 10_000]) {
  says('qstat', `<job_info>${range(count).map(xmlRow).join('\n')}</job_info>`);
  says('squeue', range(count).map(textRow).join('\n'));
  const list = async () => range(count).map((i) => ({ id: `${i}`, token: `t${i}`, state: 'starting' }));
  const attempts = range(count).map((i) => ({
    order: orderOf(`t${i}`, [{ index: 0 }]),
    handle: { ids: [`${i}`], arraySize: 1, machines: [`${i}`], atS: Date.now() / 1000, lifetimeS: 3600 },
  }));
  const schedulers = [slurm, sge].flatMap((plugin) => plugin({ prepare }).backends);
  for (const backend of [...schedulers, virtualClusters({ list }, { name: 'a cloud' })]) {
    const what = `${backend.name}: one poll of ${count.toLocaleString('en')} live jobs`;
    report(what, await medianMs(() => backend.poll(attempts)), 'ms');
  }
}

const folders = new AttemptFolders(localHost(), join(folder, 'cluster'));
for (const [what, count, bytes] of [
  ['one file of 512 MiB', 1, 2 ** 29],
  ['5,000 files of 4 KiB', 5000, 4096],
]) {
  const inputs = range(count).map((i) => ({ name: `${i}`, source: join(folder, `input-${count}-${i}`) }));
  for (const { source } of inputs) writeFileSync(source, Buffer.alloc(bytes, randomBytes(4096)));
  for (const input of inputs) Object.assign(input, { bytes, modifiedMs: statSync(input.source).mtimeMs });
  const times = count > 1 ? 5 : 1;
  const order = (i) => orderOf(`files-${count}-${i}`, [{ index: 0, command: ['true'], inputs }]);
  const list = inputs.map(({ name }) => `input-${count}-${name}`).join('\n');
  const tar = (i) =>
    execFileSync('sh', ['-c', 'mkdir $0; tar -cf - -T - | tar -xf - -C $0', `copy-${count}-${i}`], {
      cwd: folder,
      input: list,
    });
  const [stagingMs, tarMs] = [await medianMs((i) => folders.stage(order(i)), times), await medianMs(tar, times)];
  report(`staging ${what}`, stagingMs, 'ms');
  report(`collecting ${what}`, await medianMs((i) => folders.collect(order(i), { keepWork: false }), times), 'ms');
  report(`for comparison, tar to tar of ${what}`, tarMs, 'ms');
  if (count > 1) report(`staging ${what}, as a multiple of tar`, stagingMs / tarMs, '×', 'at most 2');
}
