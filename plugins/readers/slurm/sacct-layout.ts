import { createSplitter, plainName, type Splitter } from '../cells/split.js';
import { slurmId, slurmState } from './values.js';

/** The fields that Open XDMoD's manual has sites dump, with no header. */
const XDMOD =
  'jobid,jobidraw,cluster,partition,qos,account,group,gid,user,uid,submit,eligible,start,end,elapsed,exitcode,state,' +
  'nnodes,ncpus,reqcpus,reqmem,reqtres,alloctres,timelimit,nodelist,jobname';
const SEPARATORS = ['\x1f', '^|^', '|', '\t', ';', ','];
/** The fields of sacct(1), in its own letter case. */
const FIELD = new RegExp(
  `^(${`Account AdminComment (Alloc|Req)(CPUS|Nodes|TRES|GRES) AssocID (Ave|Max|Min)(CPU|Disk|Pages|RSS|VMSize)\\w* BlockID
    Cluster Comment Constraints ConsumedEnergy(Raw)? Container CPUTime(RAW)? DBIndex (Derived)?ExitCode Elapsed(Raw)?
    Eligible End Extra FailedNode Flags [GU]ID Group JobID(Raw)? JobName Layout Licenses McsLabel N(CPUS|Nodes|Tasks)
    NodeList Partition (Planned|Reserved|Resv)\\w* Priority QOS\\w* Reason Req(CPUFreq\\w*|Mem|Reservation) Reservation\\w*
    Restarts Start State Std(Err|In|Out) Submit(Line)? Suspended System(Comment|CPU) Timelimit(Raw)? (Total|User)CPU
    TRESUsage\\w+ User WCKey(ID)? WorkDir`.replace(/\s+/g, '|')})$`,
);
const MAX_EXTRA_SEPARATORS = 500;

type CellCheck = (cell: string) => boolean;

const matches =
  (pattern: RegExp): CellCheck =>
  (cell) =>
    pattern.test(cell);
const isState: CellCheck = (cell) => slurmState(cell) !== 'unknown' || /^[A-Z_]{4,}$/.test(cell);
const isAny: CellCheck = () => true;
const isTres: CellCheck = (cell) => {
  const names = cell.split(',').map((entry) => /^([\w/:.-]+)=/.exec(entry)?.[1]);
  return !cell || (names.every(Boolean) && new Set(names).size === names.length);
};

/** sacct does not quote, so these fields may hold the separator. Each has a check for its whole value. */
const FREE_TEXT: [name: RegExp, check: CellCheck][] = [
  [/^(jobname|submitline|extra|\w*comment)$/, isAny],
  [/^(workdir|std(in|out|err))$/, matches(/^(\/|$)/)],
  [/^constraints$/, matches(/^(?![|,])(?!.*[|,]$)/)],
  [/^((alloc|req)tres|tresusage\w+)$/, isTres],
  [/^nodelist$/, (cell) => cell.split('[').length === cell.split(']').length],
  [/^(flags|licenses|(alloc|req)gres)$/, matches(/^\S*$/)],
];
/** The fields whose form shows where a row's cells begin. */
const TYPED: [name: RegExp, check: CellCheck][] = [
  [/^state$/, isState],
  [/^jobid(raw)?$/, (cell) => slurmId(cell) !== undefined],
  [
    /^(elapsed|totalcpu|cputime|exitcode|ncpus|alloccpus|reqcpus|nnodes|ntasks|maxrss|reqmem)(raw)?$/,
    matches(/^(\d|INVALID|$)/),
  ],
  [/^(submit|eligible|start|end|timelimit)$/, matches(/^(\d|Unknown|None|UNLIMITED|Partition_Limit|INVALID|$)/)],
];

/** The plain name of an entry of `--format`, such as `JobName%30`. */
export const fieldName = (entry: string): string => plainName(entry.replace(/%.*/, ''));

/** Whether the field may hold a line break, as a submit line with `--wrap` does. */
export const isMultilineField = (name: string): boolean => /^submitline$|comment$/.test(name);

/** The fields of sacct's rows. */
export class SacctLayout {
  readonly columns: ReadonlyMap<string, number>;
  readonly isMultiline: boolean;
  private readonly unquote: Splitter;
  private readonly checks: { isFree: boolean; check: CellCheck }[];

  private constructor(
    readonly names: readonly string[],
    private readonly separator: string,
  ) {
    this.columns = new Map(names.map((name, i) => [name, i]));
    this.isMultiline = names.some(isMultilineField);
    this.unquote = createSplitter(separator);
    this.checks = names.map((name) => {
      const [free, typed] = [FREE_TEXT, TYPED].map((checks) => checks.find(([pattern]) => pattern.test(name))?.[1]);
      return { isFree: Boolean(free), check: free ?? typed ?? isAny };
    });
  }

  /** The layout that this line declares, if it is a header. */
  static fromHeader(line: string): SacctLayout | undefined {
    const separator = findSeparator(line);
    if (!separator) return undefined;
    const written = line.split(separator).map((name) => name.trim().replace(/^"|"$/g, ''));
    const names = written.map(plainName);
    const hasId = names.includes('jobid') || names.includes('jobidraw');
    const isExact = written.filter(Boolean).length > 1 && written.every((name) => !name || FIELD.test(name));
    const isHeader = hasId
      ? names.includes('state') || isExact
      : isExact && (separator === '|' || /RSS|Req|CPUS/.test(line));
    return isHeader ? new SacctLayout(names, separator) : undefined;
  }

  /** The layout of a file with no header, if this line is a row with these fields. */
  static fromRow(line: string, fields: readonly string[] = XDMOD.split(',')): SacctLayout | undefined {
    const separator = SEPARATORS.find((one) => line.includes(one));
    if (!separator) return undefined;
    const layout = new SacctLayout(fields.map(fieldName), separator);
    const cells = layout.split(line);
    return cells && isState(cells[layout.columns.get('state') ?? -1] ?? '') ? layout : undefined;
  }

  /** One cell for each field, or nothing if the line has another shape. */
  split(line: string): string[] | undefined {
    const { separator, names } = this;
    // Quotes mean something only once a spreadsheet has saved the file.
    const mayBeQuoted = separator === ',' || separator === ';' || line.startsWith('"');
    const pieces = (mayBeQuoted ? this.unquote(line) : undefined) ?? line.split(separator);
    const extra = pieces.length - names.length;
    if (extra <= 0 || extra > MAX_EXTRA_SEPARATORS) return extra === 0 ? pieces : undefined;
    // `sacct -p` ends each row with a separator.
    return (pieces.at(-1) === '' ? this.rejoin(pieces.slice(0, -1)) : undefined) ?? this.rejoin(pieces);
  }

  /** Whether the line starts as a row does, which the later lines of a multi-line field do not. */
  startsRow(line: string): boolean {
    const pieces = line.split(this.separator);
    return pieces.length > 1 && this.checks[0]!.check(pieces[0]!.trim());
  }

  /** Joins surplus pieces to the free-text fields so that every field passes its check. Later fields take them first. */
  private rejoin(pieces: string[]): string[] | undefined {
    const { checks, separator } = this;
    const deadEnds = new Set<number>();
    const match = (field: number, first: number): string[] | undefined => {
      if (field === checks.length) return first === pieces.length ? [] : undefined;
      const state = field * pieces.length + first;
      if (deadEnds.has(state)) return undefined;
      const { isFree, check } = checks[field]!;
      const lastEnd = isFree ? pieces.length - (checks.length - field - 1) : first + 1;
      for (let end = first + 1, cell = pieces[first]!; end <= lastEnd; cell += separator + pieces[end++]) {
        const rest = check(cell.trim()) ? match(field + 1, end) : undefined;
        if (rest) return [cell, ...rest];
      }
      return void deadEnds.add(state);
    };
    return match(0, 0);
  }
}

/** Any text may be sacct's `--delimiter`. It is what stands between the header's first two fields. */
function findSeparator(header: string): string | undefined {
  const [, first = '', between = ''] = /^\s*(\w+) *([^\w" ]+) *\w/.exec(header) ?? [];
  return FIELD.test(first) ? between : SEPARATORS.find((separator) => header.includes(separator));
}
