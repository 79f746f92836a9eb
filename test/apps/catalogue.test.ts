import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { InputError, TooLargeError, UnknownJobError, UnknownOutputError } from 'mapek';
import { describe, expect, test } from 'vitest';
import { scratch } from '../support/scratch.js';
import { catalogueOf, nap, shout } from '../support/served.js';

const named = async (account, name, content) => ({ name, upload: (await account.upload(content)).id });
const running = (command, rest = {}) => ({
  job: { application: { name: 'custom', command, ...rest }, resources: nap.job.resources },
});

describe('a request', () => {
  test('brings its values and files to the program, and gets its output back', async () => {
    const ada = (await catalogueOf()).catalogue.as('ada');
    const texts = [await named(ada, '-n $(id) *.txt', 'one\n'), await named(ada, 'Größe.TXT', 'two\n')];
    const { id } = await ada.submit({ application: 'shout', values: { label: 'run 7' }, files: { texts } });
    expect(await ada.wait(id)).toMatchObject({ status: 'succeeded', owner: 'ada' });
    expect(await ada.logs(id)).toBe('run 7 uploads/texts/-n $(id) *.txt uploads/texts/Größe.TXT\n');
    expect(await text((await ada.output(id, 'loud.txt')).stream)).toBe('ONE\nTWO\n');
  });

  test('is refused, with the cause, for whatever was not declared', async () => {
    const { catalogue, controller } = await catalogueOf();
    const ada = catalogue.as('ada');
    const file = await named(ada, 'a.txt', 'a');
    const good = { application: 'shout', files: { texts: file } };
    const cases = [
      [{ application: 'shoot' }, 'did you mean "shout"'],
      [{ application: { name: 'x', command: ['id'] } }, 'application: must be the name'],
      [{ ...good, command: ['id'] }, /command.*unknown key/],
      [{ ...good, resources: [] }, /resources.*unknown key/],
      [{ ...good, values: { lable: 'x' } }, 'did you mean "label"'],
      [{ ...good, values: { label: { formula: '1' } } }, 'values.label'],
      [{ ...good, values: { label: '--help' } }, 'must start with a letter or digit'],
      [{ ...good, values: { label: 'a; id' } }, 'can hold only'],
      [{ ...good, utility: 'nodes * 2' }, 'utility'],
      [{ ...good, files: { texts: file, other: file } }, /files.other.*unknown key/],
      [{ ...good, files: {} }, 'needs a file'],
      [{ ...good, files: { texts: 'notes.txt' } }, 'files.texts'],
      [{ ...good, files: { texts: { ...file, name: '../a.txt' } } }, 'not a path'],
      [{ ...good, files: { texts: { ...file, name: 'a.exe' } } }, 'must end in .txt'],
      [{ ...good, files: { texts: [file, file] } }, 'two files named "a.txt"'],
      [{ ...good, files: { texts: await named(catalogue.as('bob'), 'b.txt', 'b') } }, 'was not uploaded'],
      [{ application: 'nap', values: { seconds: 61 } }, /values.seconds.*60/],
      [{ application: 'nap', values: { seconds: '1' } }, /values.seconds.*number/],
    ];
    for (const [request, cause] of cases) {
      const error = await ada.submit(request).catch((thrown) => thrown);
      expect(error, String(cause)).toBeInstanceOf(InputError);
      expect(error.message).toMatch(cause);
    }
    expect(await controller.jobs()).toEqual([]);
  });

  test('cannot get round the checks through its configuration', async () => {
    const ada = (await catalogueOf()).catalogue.as('ada');
    const configuration = { resource: 'here', parameters: { seconds: '--help' } };
    await expect(ada.submit({ application: 'nap' }, { configuration })).rejects.toThrow('seconds cannot be --help');
  });

  test("can tighten the operator's budget, and not loosen it", async () => {
    const resources = [{ name: 'big', parameters: { pricePerHour: 1e9 } }];
    const job = { application: { name: 'dear' }, resources };
    const applications = [{ job }, { name: 'capped', job: { ...job, budget: 1 } }];
    const { catalogue, controller } = await catalogueOf({ applications });
    await controller.record([{ job, configuration: { resource: 'big' }, runtimeS: 3600 }]);
    const ada = catalogue.as('ada');
    await expect(ada.plan({ application: 'dear' })).resolves.toBeDefined();
    await expect(ada.plan({ application: 'dear', budget: 1 })).rejects.toThrow('budget');
    await expect(ada.plan({ application: 'capped', budget: 1e15 })).rejects.toThrow('budget');
  });
});

describe('an entry', () => {
  const values = { word: { type: 'text' } };
  test.each([
    [{ ...running(['sh', '-c', 'echo ${word}']), values }, 'a caller could send a command'],
    [{ ...running(['${word}']), values }, 'a caller could send a command'],
    [{ ...running(['sh', '-c', '${data}']), files: { data: {} } }, 'a caller could send a command'],
    [{ ...nap, values: { seconds: { type: 'number', max: 1, default: 2 } } }, 'values.seconds.default'],
    [{ ...nap, valeus: {} }, 'did you mean "values"'],
    [nap, '"nap" is listed twice'],
  ])('is refused when the catalogue opens: %#', async (entry, cause) => {
    await expect(catalogueOf({ applications: [entry, nap] })).rejects.toThrow(cause);
  });

  test('can name a job file that leaves its values and files to the caller', async () => {
    const job = join(scratch({ 'job.json': shout.job }), 'job.json');
    const ada = (await catalogueOf({ applications: [{ ...shout, job }] })).catalogue.as('ada');
    const { id } = await ada.submit({ application: 'shout', files: { texts: await named(ada, 'a.txt', 'a') } });
    expect((await ada.wait(id)).status).toBe('succeeded');
  });
});

describe('an account', () => {
  test("treats another owner's job as one that does not exist", async () => {
    const { catalogue } = await catalogueOf();
    const [ada, bob] = [catalogue.as('ada'), catalogue.as('bob')];
    const { id } = await ada.submit({ application: 'nap' });
    for (const method of ['job', 'wait', 'cancel', 'logs', 'output']) {
      await expect(bob[method](id)).rejects.toThrow(UnknownJobError);
    }
    await expect(bob.submit({ application: 'nap' }, { after: [id] })).rejects.toThrow('there is no job');
    expect(await bob.jobs({ owner: 'ada' })).toEqual([]);
    expect(await catalogue.as({ owner: 'root', isOperator: true }).jobs()).toMatchObject([{ id }]);
  });

  test('needs an owner, since none would mean all', async () => {
    const { catalogue } = await catalogueOf();
    for (const caller of [undefined, '', {}, { owner: 7 }])
      expect(() => catalogue.as(caller)).toThrow('needs an owner');
  });

  test("is not handed a file that a job's output only links to", async () => {
    const secret = join(scratch({ secret: 'hidden' }), 'secret');
    const { catalogue } = await catalogueOf({
      applications: [running(['ln', '-s', secret, 'out'], { outputs: ['out'] })],
    });
    const ada = catalogue.as('ada');
    const { id } = await ada.wait((await ada.submit({ application: 'custom' })).id);
    await expect(ada.output(id, 'out')).rejects.toThrow("outside the job's folder");
    await expect(ada.output(id, '../stdout')).rejects.toThrow(UnknownOutputError);
  });
});

describe('uploads', () => {
  const stored = (folder) => readdirSync(join(folder, 'uploads'), { recursive: true });

  test('are limited for each file and each owner, and a refused one leaves nothing', async () => {
    const { catalogue, folder } = await catalogueOf({ uploads: { mostFileBytes: 50_000, mostOwnerBytes: 100_000 } });
    const ada = catalogue.as('ada');
    await expect(ada.upload(Buffer.alloc(50_001))).rejects.toThrow(TooLargeError);
    await ada.upload(Buffer.alloc(50_000, 1));
    await expect(ada.upload(Buffer.alloc(50_000, 2))).rejects.toThrow('your uploads together');
    expect(stored(folder).filter((name) => name.includes('/'))).toHaveLength(1);
    await expect(catalogue.as('bob').upload(Buffer.alloc(50_000, 2))).resolves.toMatchObject({ bytes: 50_000 });
  });

  test('outlast their time while a job needs them, and then expire', async () => {
    const gate = join(scratch(), 'open');
    const waiter = running(['sh', '-c', 'until [ -e "$0" ]; do sleep 0.05; done', gate]);
    const { catalogue, folder } = await catalogueOf({ applications: [shout, waiter], uploads: { keepS: 1.5 } });
    const ada = catalogue.as('ada');
    const options = { key: 'once', after: [(await ada.submit({ application: 'custom' })).id] };
    const request = { application: 'shout', files: { texts: await named(ada, 'a.txt', 'late') } };
    const { id } = await ada.submit(request, options);
    await sleep(1600);
    await catalogue.sweep();
    writeFileSync(gate, '');
    await ada.wait(id);
    expect(await text((await ada.output(id, 'loud.txt')).stream)).toBe('LATE');

    await catalogue.sweep();
    expect(stored(folder)).toEqual([]);
    expect((await ada.submit(request, options)).id).toBe(id);
    await expect(ada.submit(request)).rejects.toThrow('has expired; upload it again');
  });
});
