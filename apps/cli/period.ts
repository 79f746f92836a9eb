import { InputError, quoted } from '../../descriptors/index.js';
import { parseTime } from '../../plugins/readers/index.js';

export interface PeriodOptions {
  since?: string;
  until?: string;
}

/** `--since` and `--until` as seconds since 1970. */
export function parsePeriod(options: PeriodOptions): { sinceS?: number; untilS?: number } {
  const time = (option: keyof PeriodOptions): number | undefined => {
    const text = options[option];
    if (text === undefined) return undefined;
    const atS = /^\d{4}-/.test(text) ? parseTime(text) : undefined;
    if (atS !== undefined) return atS;
    throw new InputError(`--${option}: write a time as 2024-03-14 or 2024-03-14T15:30Z, not ${quoted(text)}`);
  };
  return { sinceS: time('since'), untilS: time('until') };
}
