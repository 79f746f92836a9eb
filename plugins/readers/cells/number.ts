import { InputError, quoted } from 'mapek/plugin';

export type DecimalMark = '.' | ',';

const PLAIN = /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i;
const AMBIGUOUS = /^[-+]?[1-9]\d{0,2}[.,]\d{3}$/;
const WRITTEN: Record<DecimalMark, RegExp> = {
  '.': /^[-+]?((\d+|[1-9]\d{0,2}([,' ’]\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i,
  ',': /^[-+]?((\d+|[1-9]\d{0,2}([.' ’]\d{3})+)(,\d*)?|,\d+)(e[-+]?\d+)?$/i,
};

const normalize = (text: string): string => text.normalize('NFKC').replace('−', '-');

/** The decimal mark that a cell proves: `either` for `1,234`, and nothing for text or a whole number. */
export function detectMark(text: string): DecimalMark | 'either' | undefined {
  if (!/^[-+−]?[\d.,]/.test(text)) return undefined;
  if (AMBIGUOUS.test(text)) return 'either';
  const [point, comma] = [WRITTEN['.'].test(normalize(text)), WRITTEN[','].test(normalize(text))];
  if (point === comma) return undefined;
  const mark = point ? '.' : ',';
  // `3.100.200` proves nothing: it may be a version.
  return text.includes(mark) ? mark : undefined;
}

/**
 * Reads a number as people write it: `1e3`, `12,5`, `1 234,5`, `1,234.5`. Returns nothing for other text.
 * `mark` settles `1,234` and `1.234`, which without it are an error.
 */
export function parseNumber(text: string, mark?: DecimalMark): number | undefined {
  if (mark !== '.' && AMBIGUOUS.test(text)) {
    if (!mark) {
      const [small, large] = [text.replace(',', '.'), text.replace(/[.,]/, '')];
      throw new InputError(
        `${quoted(text)} may be ${small} or ${large}; say which mark is the decimal one (--decimal)`,
      );
    }
  } else if (PLAIN.test(text)) return finite(Number(text));

  const normalized = normalize(text);
  const used = [mark ?? '.', mark === ',' ? '.' : ','].find((one) => WRITTEN[one as DecimalMark].test(normalized));
  if (!used) return undefined;
  return finite(
    Number(used === '.' ? normalized.replace(/[,' ’]/g, '') : normalized.replace(/[.' ’]/g, '').replace(',', '.')),
  );
}

const finite = (value: number): number | undefined => (Number.isFinite(value) ? value : undefined);
