import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { seededRandom } from 'mapek/plugin';
import { Engine, Timer } from 'mapek/simulator';

describe('the engine', () => {
  it('fires timers by time, and those of one instant in the order that they were last set', () => {
    const time = fc.oneof(fc.nat(5), fc.double({ min: 0, max: 1000, noNaN: true }), fc.constant(Infinity));
    const step = fc.record({ timer: fc.nat(150), delayS: time, firings: fc.constantFrom(0, 0, 0, 1, 2) });
    const property = fc.property(fc.array(step, { minLength: 200, maxLength: 600 }), (steps) => {
      const engine = new Engine();
      const [fired, expected, due] = [[], [], new Map()];
      const timers = Array.from({ length: 151 }, (_, i) => new Timer(() => fired.push([i, engine.nowS()])));
      const expectNext = () => {
        const next = [...due].reduce((first, entry) => (entry[1] < first[1] ? entry : first));
        expected.push(next);
        due.delete(next[0]);
      };
      for (const { timer, delayS, firings } of steps) {
        engine.set(timers[timer], engine.nowS() + delayS);
        due.delete(timer);
        if (delayS < Infinity) due.set(timer, engine.nowS() + delayS);
        for (let i = 0; i < firings && engine.step(); i++) expectNext();
      }
      engine.run();
      while (due.size) expectNext();
      expect(fired).toEqual(expected);
    });
    fc.assert(property, { numRuns: 40 });
  });

  it.each([
    ['three delays', (u) => Math.floor(3 * u)],
    ['even delays', (u) => Math.floor(100_000 * u)],
    ['delays of every magnitude', (u) => 10 ** (40 * u - 20)],
    ['two distant clusters of delays', (u) => (u < 0.2 ? u : 1e9 + u)],
  ])('keeps that order among thousands of timers with %s', (name, delayOf) => {
    const [engine, random] = [new Engine(), seededRandom(name)];
    const below = (bound) => Math.floor(random() * bound);
    const [due, fired] = [new Map(), []];
    let turn = 0;
    const timers = Array.from({ length: 12_000 }, (_, i) => new Timer(() => fired.push(due.get(i)) && due.delete(i)));
    for (let step = 0; step < 90_000; step++) {
      const [i, atS] = [below(timers.length), engine.nowS() + delayOf(random())];
      if (step % 7 === 0) due.delete(i);
      else due.set(i, { atS, turn: turn++ });
      engine.set(timers[i], due.has(i) ? atS : Infinity);
      if (due.has(i) && engine.dueS(timers[i]) !== atS) expect.fail(`the timer is not due at ${atS}`);
      // The number of timers swells and dwindles.
      for (let left = step % 30_000 > 20_000 ? 2 : +(step % 9 === 0); left > 0; left--) engine.step();
    }
    engine.run();
    expect(due.size).toBe(0);
    const sorted = fired.toSorted((a, b) => a.atS - b.atS || a.turn - b.turn);
    expect(fired.findIndex((entry, i) => entry !== sorted[i])).toBe(-1);
  });

  it('shows timers in small batches before they fire, while there are many', () => {
    const [random, shown, batches, unforeseen] = [seededRandom(1), new Set(), [], []];
    const engine = new Engine(0, (soon) => {
      batches.push(soon.length);
      for (const timer of soon) shown.add(timer);
    });
    for (let i = 0; i < 20_000; i++) {
      const timer = engine.at(random(), () => shown.has(timer) || unforeseen.push(timer));
    }
    engine.run(0.7);
    expect(unforeseen).toEqual([]);
    expect(Math.max(...batches)).toBeLessThan(500);
  });

  it('runs up to and including a time, and no further', () => {
    const engine = new Engine();
    const fired = [];
    for (const atS of [5, 10, 15]) engine.at(atS, () => fired.push(atS));
    engine.run(10);
    engine.run(12);
    expect([fired, engine.nowS(), engine.nextS]).toEqual([[5, 10], 12, 15]);
  });

  it('refuses a time that is not a number', () => {
    expect(() => new Engine().at(NaN, () => {})).toThrow('not a number');
  });
});
