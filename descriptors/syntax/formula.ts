import { LRUCache } from 'lru-cache';
import type * as mathjs from 'mathjs';
import { create, parseDependencies } from 'mathjs/number';
import { didYouMean, InputError, errorMessage } from '../problem.js';

export type Value = number | string | boolean;
export type Values = Readonly<Record<string, Value>>;

/** A user's formula, ready to evaluate. It can only calculate: it has no assignments, loops, objects or units. */
export interface Formula {
  readonly text: string;
  /** The variables that it reads. */
  readonly names: readonly string[];
  readonly evaluate: (scope: Values) => Value;
}

type Evaluate = (scope: Values) => Value;
type Build = (...operands: Evaluate[]) => Evaluate;

const MAX_LENGTH = 2000;

/**
 * Matches a string, which is skipped, or text that must not reach mathjs. In mathjs a newline starts a second formula,
 * and `%` may be a percentage, which it decides by parsing the rest twice: nested thirty deep, that takes hours.
 */
const REWRITTEN = /("(?:[^"\\]|\\.)*"|'[^']*')|#.*|[\s%]/g;
const HINTS: [mistake: RegExp, hint: string][] = [
  [/&&|\|\||!(?!=)/, 'write and, or and not'],
  [/\*\*/, 'write a power with ^'],
  [/\$\{/, 'write a name without ${ }'],
  [/%/, '% is the remainder; write a share as 0.05'],
  [/[=!]==/, 'compare with == or !='],
];

const n = (value: Value): number => value as number;
const OPERATORS: Record<string, Build> = {
  add: (a, b) => (s) => +a(s) + +b(s),
  subtract: (a, b) => (s) => n(a(s)) - n(b(s)),
  multiply: (a, b) => (s) => n(a(s)) * n(b(s)),
  divide: (a, b) => (s) => n(a(s)) / n(b(s)),
  pow: (a, b) => (s) => n(a(s)) ** n(b(s)),
  mod: (a, b) => (s) => n(a(s)) % n(b(s)),
  unaryMinus: (a) => (s) => -n(a(s)),
  unaryPlus: (a) => (s) => +a(s),
  equal: (a, b) => (s) => compare(a(s), b(s)) === 0,
  unequal: (a, b) => (s) => compare(a(s), b(s)) !== 0,
  smaller: (a, b) => (s) => compare(a(s), b(s)) < 0,
  smallerEq: (a, b) => (s) => compare(a(s), b(s)) <= 0,
  larger: (a, b) => (s) => compare(a(s), b(s)) > 0,
  largerEq: (a, b) => (s) => compare(a(s), b(s)) >= 0,
  and: (a, b) => (s) => Boolean(a(s) && b(s)),
  or: (a, b) => (s) => Boolean(a(s) || b(s)),
  not: (a) => (s) => !a(s),
};
const FUNCTIONS = [
  'abs',
  'ceil',
  'exp',
  'floor',
  'log',
  'log10',
  'log2',
  'max',
  'min',
  'pow',
  'round',
  'sqrt',
] as const;

/** Numbers that differ only by rounding are equal, so that `3 * 0.1 <= 0.3` holds. NaN where there is no order. */
function compare(a: Value, b: Value): number {
  if (a === b) return 0;
  const gap = n(a) - n(b);
  return Math.abs(gap) < 1e-12 * Math.abs(n(a)) ? 0 : gap;
}

const cache = new LRUCache<string, Formula>({ max: 1000 });
/** Only mathjs's parser, and only once a formula needs it: the whole library takes a second to load. */
let math: mathjs.MathJsInstance | undefined;

/** Throws an `InputError` if `text` is not a formula. */
export function parseFormula(text: string): Formula {
  let formula = cache.get(text);
  if (!formula) {
    const names = new Set<string>();
    const evaluate = compile(parse(text), names);
    formula = { text, names: [...names], evaluate };
    cache.set(text, formula);
  }
  return formula;
}

function parse(text: string): mathjs.MathNode {
  if (text.length > MAX_LENGTH)
    throw new InputError(`the formula is longer than the limit of ${MAX_LENGTH} characters`);
  const line = text.replace(REWRITTEN, (found, string?: string) => string ?? (found === '%' ? ' mod ' : ' '));
  if (!line.trim()) throw new InputError('the formula is empty');
  math ??= create({ parseDependencies: parseDependencies! });
  try {
    return math.parse(line);
  } catch (error) {
    const cause = error instanceof RangeError ? 'it nests too deeply' : errorMessage(error);
    const hint = HINTS.find(([mistake]) => mistake.test(text))?.[1];
    throw new InputError(`cannot read the formula: ${cause}${hint ? `; ${hint}` : ''}`);
  }
}

/** Turns the tree into closures, which run some forty times faster than mathjs evaluates it. */
function compile(node: mathjs.MathNode, names: Set<string>): Evaluate {
  const sub = (child: mathjs.MathNode): Evaluate => compile(child, names);
  switch (node.type) {
    case 'ConstantNode': {
      const { value } = node as mathjs.ConstantNode;
      if (value === undefined || value === null) break;
      return () => value;
    }
    case 'SymbolNode': {
      const { name } = node as mathjs.SymbolNode;
      names.add(name);
      return (scope) => scope[name]!;
    }
    case 'ParenthesisNode':
      return sub((node as mathjs.ParenthesisNode).content);
    case 'OperatorNode': {
      const { fn, args } = node as mathjs.OperatorNode;
      if (!Object.hasOwn(OPERATORS, fn)) break;
      return OPERATORS[fn]!(...args.map(sub));
    }
    case 'RelationalNode': {
      const { conditionals, params } = node as mathjs.RelationalNode;
      const operands = params.map(sub);
      const links = conditionals.map((fn, i) => OPERATORS[fn]!(operands[i]!, operands[i + 1]!));
      return (scope) => links.every((link) => link(scope));
    }
    case 'ConditionalNode': {
      const { condition, trueExpr, falseExpr } = node as mathjs.ConditionalNode;
      const [test, yes, no] = [sub(condition), sub(trueExpr), sub(falseExpr)];
      return (scope) => (test(scope) ? yes(scope) : no(scope));
    }
    case 'FunctionNode': {
      const { fn, args } = node as mathjs.FunctionNode;
      return call(fn.toString(), args.map(sub));
    }
  }
  const mistake = node.type === 'AssignmentNode' ? '; compare with ==' : '';
  throw new InputError(`a formula can only calculate, and "${node.toString().slice(0, 60)}" is not allowed${mistake}`);
}

function call(name: string, args: Evaluate[]): Evaluate {
  const known = FUNCTIONS.find((candidate) => candidate === name);
  if (!known) throw new InputError(`unknown function "${name}"${didYouMean(name, FUNCTIONS)}`);
  const apply: (...numbers: number[]) => number = Math[known].bind(Math);
  const takesMany = known === 'min' || known === 'max';
  if (takesMany ? args.length === 0 : args.length !== apply.length) {
    throw new InputError(`${name} takes ${takesMany ? 'at least 1' : apply.length} argument(s), not ${args.length}`);
  }
  return (scope) => apply(...args.map((arg) => n(arg(scope))));
}
