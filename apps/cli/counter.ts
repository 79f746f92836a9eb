/** Shows a rising count on a terminal while `work` runs, for work whose size is not known beforehand. */
export async function withCounter<T>(what: string, work: (show: (count: number) => void) => Promise<T>): Promise<T> {
  if (!process.stderr.isTTY) return work(() => {});
  try {
    return await work((count) => process.stderr.write(`\r${count.toLocaleString('en')} ${what}`));
  } finally {
    process.stderr.write('\r\x1b[K');
  }
}
