import { fork } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createController } from 'mapek';
import { fakeBackend } from 'mapek/testing';
import { expect, onTestFinished } from 'vitest';
import { runsIn } from '../../core/index.js';
import { peer } from './peer.js';
import { scratch } from './scratch.js';

/** In turn. `local` is a real process, `retried` loses its first machine, and `cancelled` would run for an hour. */
const KINDS = ['plain', 'retried', 'plain', 'cancelled', 'plain', 'dependant', 'plain', 'local'];
const RENTED = { name: 'cloud', backend: 'fake', parameters: { pricePerHour: 1 } };

const script = ({ name, token }) => ({
  runtimeS: name === 'cancelled' ? 3600 : 0.15,
  status: name === 'retried' && token.endsWith('-1') ? 'lost' : 'succeeded',
});

/** A client that keeps submitting to controller processes, and repeats whatever was not acknowledged. */
export class Portal {
  folder = scratch();
  backend = fakeBackend({ rents: true, script });
  requests = [];
  /** All that the controllers wrote to standard error. */
  log = '';
  #unanswered = [];
  #lastPlainId;

  constructor(options) {
    const [knowledge, workspace] = [join(this.folder, 'knowledge.db'), join(this.folder, 'jobs')];
    this.options = { knowledge, workspace, spendingCap: 1e9, ...options };
  }

  /** A process that has loaded the package and opened nothing yet. */
  async fork() {
    const child = fork(new URL('replica.js', import.meta.url), {
      execArgv: [],
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    });
    const closed = once(child, 'close');
    const kill = () => (child.kill('SIGKILL'), closed);
    onTestFinished(kill);
    child.stderr.on('data', (text) => (this.log += text));
    const call = peer(child, { ...this.backend, loaded: () => {} });
    await once(child, 'message');
    return { child, call, kill, open: () => call('open', this.options) };
  }

  /** Takes one request to a replica, and says whether it was acknowledged. */
  async ask({ call }) {
    const request = this.#unanswered.shift() ?? this.#newRequest();
    const { kind, job, key, after } = request;
    try {
      request.id ??= await call('submit', job, { key, after });
      if (kind === 'cancelled') await call('cancel', request.id);
      if (kind === 'plain') this.#lastPlainId = request.id;
      return true;
    } catch ({ message }) {
      this.log += `${message}\n`;
      this.#unanswered.push(request);
      return false;
    }
  }

  /** Lets one last controller finish all that is left, and checks every promise. */
  async settle() {
    const controller = await createController({
      ...this.options,
      plugins: [{ name: 'fake', backends: [{ ...this.backend, pollS: 0.02 }] }],
    });
    onTestFinished(() => controller.close());
    const call = async (method, ...args) => (await controller[method](...args)).id;
    while (this.#unanswered.length) expect(await this.ask({ call }), this.log.slice(-500)).toBe(true);
    const learnt = [];
    for (const { id, key, kind } of this.requests) {
      const { status, reason, attempts } = await controller.wait(id);
      const ends = attempts.map(({ end }) => end);
      if (kind === 'cancelled') expect([status, ...ends.slice(1)], key).toEqual(['cancelled']);
      else expect(ends, `${key}: ${reason}`).toEqual(kind === 'retried' ? ['lost', 'succeeded'] : ['succeeded']);
      if (kind === 'local') expect(readFileSync(join(this.folder, key), 'utf8'), key).toBe('ran\n');
      if (status === 'succeeded') learnt.push(attempts.at(-1).token);
    }
    const jobs = await controller.jobs({ limit: 100_000 });
    expect(jobs).toHaveLength(this.requests.length);
    const issued = new Set(jobs.flatMap(({ attempts }) => attempts.map(({ token }) => token)));
    expect([...this.backend.attempts.keys()].filter((token) => !issued.has(token))).toEqual([]);
    const runs = [];
    for await (const page of runsIn(controller.history)) runs.push(...page.map(({ key }) => key));
    expect(runs.sort()).toEqual(learnt.sort());
    await controller.tick();
    expect([...this.backend.held]).toEqual([]);
  }

  #newRequest() {
    const kind = KINDS[this.requests.length % KINDS.length];
    const key = `${kind}-${this.requests.length}`;
    const job = {
      application: { name: kind, command: ['sh', '-c', 'echo ran >>"$0"', join(this.folder, key)] },
      resources: [kind === 'local' ? { name: 'here', backend: 'local', parameters: { vcpus: 0.25 } } : RENTED],
    };
    const after = kind === 'dependant' && this.#lastPlainId ? [this.#lastPlainId] : [];
    this.requests.push({ kind, key, job, after });
    return this.requests.at(-1);
  }
}
