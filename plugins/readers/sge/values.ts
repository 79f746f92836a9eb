import type { SchedulerState } from '../states.js';

/** Reads a limit or a duration: seconds, `12.5s` or `H:M:S`, whose parts may be blank. No limit is `Infinity`. */
export function sgeSeconds(text: string): number | undefined {
  if (/^\d+(\.\d+)?s?$/.test(text)) return parseFloat(text);
  if (/^infinity$/i.test(text)) return Infinity;
  if (!/^(\d*:){0,2}\d*(\.\d+)?s?$/.test(text) || !/\d/.test(text)) return undefined;
  return text.split(':').reduce((seconds, part) => 60 * seconds + (parseFloat(part) || 0), 0);
}

/** Writes a limit as `HH:MM:SS`, rounded up and never 0. */
export function sgeLimit(seconds: number): string {
  if (seconds === Infinity) return 'INFINITY';
  const whole = Math.max(1, Math.ceil(seconds));
  const parts = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60, whole % 60];
  return parts.map((part) => String(part).padStart(2, '0')).join(':');
}

/** Reads a size, in GiB. A bare number is bytes; `K`, `M`, `G` and `T` are powers of 1,024, in lower case of 1,000. */
export function sgeGib(text: string): number | undefined {
  const [, amount, unit] = /^(\d+(?:\.\d+)?)([KMGTkmgt]?)B?$/.exec(text) ?? [];
  if (!amount) return undefined;
  const base = unit === unit!.toUpperCase() ? 1024 : 1000;
  return (Number(amount) * base ** 'BKMGT'.indexOf(unit!.toUpperCase() || 'B')) / 2 ** 30;
}

/** Writes a request for memory, shared among `slots` where the site counts by slot. */
export function sgeMemory(gib: number, slots = 1): string {
  return `${Math.max(1, Math.ceil((gib * 1024) / slots))}M`;
}

/** Reads qstat's state letters. A job in error (`Eqw`) has failed, though it stays queued until it is deleted. */
export function sgeState(letters: string): SchedulerState {
  if (!/^[dEhqwRrtsSTNP]+$/.test(letters)) return 'unknown';
  if (letters.includes('E')) return 'failed';
  return /[rtsSTNP]/.test(letters) ? 'running' : 'queued';
}
