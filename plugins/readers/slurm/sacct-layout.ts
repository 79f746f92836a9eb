import { plainName, splitterOf } from '../cells/split.js';
import { slurmState } from './values.js';

/** What Open XDMoD's manual has sites dump, with no header. Many keep years of it. */
const XDMOD =
  'jobid,jobidraw,cluster,partition,qos,account,group,gid,user,uid,submit,eligible,start,end,elapsed,exitcode,state,' +
  'nnodes,ncpus,reqcpus,reqmem,reqtres,alloctres,timelimit,nodelist,jobname';
/** Fields that users fill, and that may hold the separator: sacct does not quote. */
const FREE_TEXT = ['submitline', 'jobname', 'comment', 'constraints', 'workdir'];
const SEPARATORS = ['\x1f', '^|^', '|', '\t', ';', ','];

/** The fields of sacct's rows. */
export class SacctLayout {
  readonly columns: ReadonlyMap<string, number>;
  private readonly cut: (line: string) => string[];

  private constructor(
    readonly names: readonly string[],
    private readonly separator: string,
  ) {
    this.columns = new Map(names.map((name, i) => [name, i]));
    const unquoting = splitterOf(separator);
    // Quotes mean something only once a spreadsheet has saved the file.
    this.cut = (line) =>
      (separator === ',' || separator === ';' || line.startsWith('"') ? unquoting(line) : undefined) ??
      line.split(separator).map((cell) => cell.trim());
  }

  /** The layout that this line declares, if it is a header. */
  static ofHeader(line: string): SacctLayout | undefined {
    const separator = separatorIn(line);
    const names = separator ? line.split(separator).map(plainName) : [];
    const isHeader = names.includes('state') && (names.includes('jobid') || names.includes('jobidraw'));
    return isHeader ? new SacctLayout(names, separator!) : undefined;
  }

  /** The layout of a file with no header, if this line is a row with these fields. */
  static ofRow(line: string, fields: readonly string[] = XDMOD.split(',')): SacctLayout | undefined {
    const separator = separatorIn(line);
    if (!separator) return undefined;
    const layout = new SacctLayout(
      fields.map((field) => plainName(field.replace(/%.*/, ''))),
      separator,
    );
    const cells = layout.split(line);
    return cells && layout.hasState(cells) ? layout : undefined;
  }

  /** One cell for each field, or nothing if the line has another shape. */
  split(line: string): string[] | undefined {
    const cells = this.cut(line);
    const extra = cells.length - this.names.length;
    if (extra <= 0) return extra === 0 ? cells : undefined;
    // `sacct -p` ends each row with a separator.
    if (extra === 1 && cells.at(-1) === '' && this.hasState(cells)) return cells.slice(0, -1);
    return FREE_TEXT.flatMap((name) => this.columns.get(name) ?? [])
      .map((i) => cells.toSpliced(i, extra + 1, cells.slice(i, i + extra + 1).join(this.separator)))
      .find((joined) => this.hasState(joined));
  }

  private hasState(cells: string[]): boolean {
    const state = cells[this.columns.get('state') ?? -1] ?? '';
    return slurmState(state) !== 'unknown' || /^[A-Z_]{4,}$/.test(state);
  }
}

const separatorIn = (line: string): string | undefined => SEPARATORS.find((separator) => line.includes(separator));
