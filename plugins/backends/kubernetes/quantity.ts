const DECIMAL = ['n', 'u', 'm', '', 'k', 'M', 'G', 'T', 'P', 'E'];
const BINARY = ['', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];

/** A Kubernetes quantity, such as `7800m`, `129e6` or `1.5Gi`, in cores or bytes. */
export function quantity(text = '0'): number {
  const [, digits, suffix = ''] = /^([+-]?(?:\d+\.?\d*|\.\d+))(.*)$/.exec(text) ?? [];
  if (digits !== undefined) {
    if (BINARY.includes(suffix)) return Number(digits) * 1024 ** BINARY.indexOf(suffix);
    // Read as one literal, since 7800 * 0.001 is not 7.8.
    if (DECIMAL.includes(suffix)) return Number(`${digits}e${3 * (DECIMAL.indexOf(suffix) - DECIMAL.indexOf(''))}`);
    if (/^[eE][+-]?\d+$/.test(suffix)) return Number(text);
  }
  throw new Error(`"${text}" is not a Kubernetes quantity`);
}
