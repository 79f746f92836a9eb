import fc from 'fast-check';
import { expect, test } from 'vitest';
import { fill, fillCommand, placeholdersIn } from '../../descriptors/index.js';

const text = fc.string({ unit: fc.constantFrom('$', '{', '}', '${a}', '$&', 'a', ' ', '"', '\\', '\n', '*', 'é') });

test('placeholders are filled, and all else stays', () => {
  expect(fill('-n${nodes} $HOME $$ {x} ${fast} ${open', { nodes: 4, fast: false })).toBe(
    '-n4 $HOME $$ {x} false ${open',
  );
});

test('$${ is a literal ${, and names no parameter', () => {
  expect(fill('$${HOME}/${name}', { name: 'x' })).toBe('${HOME}/x');
  expect(placeholdersIn('$${HOME}/${name}')).toEqual(['name']);
});

test('any text can be escaped', () => {
  fc.assert(fc.property(text, (given) => fill(given.split('${').join('$${'), { a: 1 }) === given));
});

test('a value arrives as one argument, byte for byte, whatever it holds', () => {
  fc.assert(
    fc.property(text, (value) => {
      expect(fillCommand(['${value}', '-x=${value}'], { value, a: 1 })).toEqual([value, `-x=${value}`]);
    }),
  );
});

test('files become an argument each where they stand alone, and are joined inside one', () => {
  const command = fillCommand(['${files}', '--in=${files}', '${none}'], { files: ['a b', 'c'], none: [] });
  expect(command).toEqual(['a b', 'c', '--in=a b,c']);
});
