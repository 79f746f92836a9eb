import { expect, test } from 'vitest';
import { InputError, parseFormula } from '../../descriptors/index.js';

const SCOPE = { nodes: 4, vcpus: 8, codec: 'a#%\u00a0b' };

test.each([
  ['1 + nodes * vcpus / 2', 17],
  ['-2 ^ 2 + 2 ^ 3 ^ 2', 508],
  ['1 + 2 * vcpus % 5 + 7 mod 4', 5],
  ['vcpus % -3', 2],
  ['max(1, nodes, 2) + ceil(log2(vcpus + 1))', 8],
  ['1 < nodes <= 4 and not (vcpus != 8)', true],
  ['nodes > 4 or vcpus < 8', false],
  ['3 * 0.1 <= 0.3', true],
  ['codec == "a#%\u00a0b" ? 1 : 2', 1],
  ['nodes <= 4 # small\r\n  and vcpus > 8', false],
  ['nodes\u00a0+\n1', 5],
  [`${'9 % ('.repeat(40)}10${')'.repeat(40)} > 0`, false],
])('%j is %j', (text, value) => {
  expect(parseFormula(text).evaluate(SCOPE)).toBe(value);
});

test('a formula lists the names that it reads', () => {
  expect(parseFormula('min(nodes, 2) * nodes / pi').names).toEqual(['nodes', 'pi']);
});

test.each([
  'nodes = 1',
  'f(x) = f(x)',
  '1; 2',
  'nodes.constructor',
  'nodes["constructor"]',
  '[1, 2]',
  '1:1e9',
  '{a: 1}',
  '9!',
  '1 m to cm',
  'null',
  'import("x")',
  'evaluate("1")',
  'constructor("return 1")',
  'sqrt.constructor("return 1")',
  'zeros(1e9)',
  'random()',
])('a formula can only calculate, so %s is refused', (text) => {
  expect(() => parseFormula(text)).toThrow(/^a formula can only calculate|^unknown function/);
});

test.each([
  ['nodes = 4', 'compare with =='],
  ['nodes === 4', 'compare with == or !='],
  ['nodes > 1 && vcpus > 1', 'write and, or and not'],
  ['nodes ** 2', 'write a power with ^'],
  ['${nodes} * 2', 'write a name without ${ }'],
  ['nodes * 5%', 'write a share as 0.05'],
  ['SQRT(nodes)', 'did you mean "sqrt"?'],
  ['log(nodes, 2)', 'log takes 1 argument(s), not 2'],
  [' ', 'the formula is empty'],
])('%j gets advice', (text, advice) => {
  expect(() => parseFormula(text)).toThrow(InputError);
  expect(() => parseFormula(text)).toThrow(advice);
});

test('a long formula is refused', () => {
  expect(() => parseFormula(`1${' + 1'.repeat(500)}`)).toThrow('longer than the limit of 2000 characters');
});
