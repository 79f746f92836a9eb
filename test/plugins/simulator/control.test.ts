import { describe, expect, it } from 'vitest';
import { near, run } from '../../support/simulation.js';

const controlled = (hosts, workload, control, settings) =>
  run(hosts, workload, {
    periodS: 100,
    policy: { placement: 'first-fit', control: 'mine' },
    plugin: { controls: { mine: () => ({ control }) } },
    ...settings,
  });

describe('a control policy', () => {
  it('switches empty hosts off and on', async () => {
    const hosts = [{ name: 'h', count: 2, cores: 1, watts: [3600, 3600] }];
    const answers = [];
    const control = ({ site, switchOn, switchOff }) =>
      answers.push(site.hosts.map(site.nowS < 300 ? switchOff : switchOn));
    const result = await controlled(hosts, { vms: [{ name: 'vm' }] }, control, { durationS: 350, idleOffS: 'never' });
    expect(answers.map(String)).toEqual(['false,true', 'false,false', 'false,true']);
    expect(result).toMatchObject({ boots: 1, energyKwh: near(0.5) });
  });

  it('sends the waiting jobs that it chooses to the cloud', async () => {
    const jobs = ['a', 'b', 'c'].map((name) => ({ name, durationS: 3600 }));
    const control = ({ waiting, outsource }) => waiting.filter(({ name }) => name === 'c').forEach(outsource);
    const cloud = { pricePerCoreHour: 2, afterS: 'never' };
    const result = await controlled([{ name: 'h', cores: 1 }], { jobs }, control, { cloud });
    expect([result.at('started'), result.cloudCost]).toEqual([{ a: 0, c: 100, b: 3600 }, 2]);
  });

  it.each([
    ['setWeight', 3 * 256, 100 + 150 / 0.75],
    ['setCap', 0.25, 100 + 150 / 0.25],
  ])('changes a running job with %s', async (action, value, endS) => {
    const workload = { vms: [{ name: 'other' }], jobs: [{ name: 'job', durationS: 200 }] };
    const control = (actions) =>
      actions.site.hosts[0].vms.forEach((vm) => vm.name === 'job' && actions[action](vm, value));
    const result = await controlled([{ name: 'h', cores: 1 }], workload, control, { site: { overcommit: { cpu: 2 } } });
    expect(result.at('finished').job).toEqual(near(endS));
  });

  it.each([
    [({ scale }) => scale('wbe', 2), 'there is no running service "wbe"'],
    [({ scale }) => scale('web', 0), '1 to 1000 replicas'],
    [({ site, setWeight }) => setWeight(site.hosts[0].vms[0], NaN), 'a number above 0'],
    [({ switchOff }) => switchOff('h'), 'one of site.hosts'],
    [async () => {}, 'must be synchronous'],
  ])('is named when it misuses an action (%#)', async (control, message) => {
    const services = [{ name: 'web', requestsPerS: 1, cpuPerRequestS: 0.01, durationS: 500 }];
    const failing = controlled([{ name: 'h', cores: 1 }], { services }, control);
    await expect(failing).rejects.toThrow('the control policy "mine"');
    await expect(failing).rejects.toThrow(message);
  });
});

describe("a service's replicas", () => {
  const hosts = [{ name: 'h', count: 4, cores: 1 }];
  const web = { name: 'web', cpuPerRequestS: 0.01, durationS: 1000 };

  it('share its requests', async () => {
    const result = await run(hosts, { services: [{ ...web, replicas: 2, requestsPerS: 150 }] });
    expect(result).toMatchObject({
      finished: 2,
      requests: near(150_000),
      droppedRequests: near(0),
      meanResponseS: near(0.04),
    });
  });

  it('take over from one that is down', async () => {
    const failures = { planned: [{ host: 'h-0', atS: 100, repairS: 200 }] };
    const services = [{ ...web, replicas: 2, requestsPerS: 150 }];
    const result = await run([{ ...hosts[0], count: 2 }], { services }, { failures });
    expect(result).toMatchObject({ requests: near(150_000), droppedRequests: near(50 * 200), downVms: 1 });
  });

  it('follow the load under autoscale', async () => {
    const services = [{ ...web, requestsPerS: { stepS: 250, values: [50, 200, 50, 50] } }];
    const result = await run(
      hosts,
      { services },
      { periodS: 100, policy: { placement: 'first-fit', control: 'autoscale' } },
    );
    expect(result.at('started')).toEqual({ web: 0, 'web.2': 300, 'web.3': 300 });
    expect(result.at('finished')).toEqual({ web: 1000, 'web.2': 500, 'web.3': 500 });
    expect(result).toMatchObject({ requests: near(87_500), droppedRequests: near(100 * 50) });
  });
});
