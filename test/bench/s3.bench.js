// What S3 inputs and outputs cost the controller. It needs a server:
// MAPEK_TEST_COMMAND='node test/bench/main.js s3' npm run test:backends -- s3
import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { S3 } from '@aws-sdk/client-s3';
import { createController } from 'mapek';
import { s3 } from 'mapek/s3';
import pLimit from 'p-limit';
import { medianMs, report } from './measure.js';

const jobOf = (data) => ({
  application: { name: 'move', command: ['mv', 'in', 'out'], inputs: { data }, outputs: ['s3://bench/./out'] },
  resources: [{ name: 'here', backend: 'local' }],
});

if (process.env.AWS_ENDPOINT_URL?.startsWith('http://127.0.0.1:')) {
  const aws = new S3({ forcePathStyle: true, requestChecksumCalculation: 'WHEN_REQUIRED' });
  await aws.createBucket({ Bucket: 'bench' });
  const folder = mkdtempSync(join(tmpdir(), 'mapek-bench-'));
  const controller = await createController({ knowledge: join(folder, 'knowledge.db'), plugins: [s3()] });
  for (const [what, count, bytes] of [
    ['one object of 256 MiB', 1, 2 ** 28],
    ['200 objects of 4 KiB', 200, 4096],
    ['2,000 objects of 4 KiB', 2000, 4096],
  ]) {
    const [limit, Body, job] = [pLimit(8), randomBytes(bytes), jobOf(`s3://bench/${count}/./in/`)];
    await Promise.all(
      Array.from({ length: count }, (_, i) =>
        limit(() => aws.putObject({ Bucket: 'bench', Key: `${count}/in/${i}`, Body })),
      ),
    );
    report(`a plan with ${what}`, await medianMs(() => controller.plan(job)), 'ms');
    const before = process.cpuUsage();
    const { status, reason } = await controller.wait((await controller.submit(job)).id);
    if (status !== 'succeeded') throw new Error(reason);
    const { user, system } = process.cpuUsage(before);
    report(`CPU of a job that downloads and uploads ${what}`, (user + system) / 1000, 'ms');
  }
  await controller.close();
  rmSync(folder, { recursive: true });
} else {
  console.log('Skipped, as AWS_ENDPOINT_URL names no server on loopback.');
}
