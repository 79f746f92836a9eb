import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { Engine, Timer } from '../../../dist/plugins/simulator/index.js';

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
