import type { Value } from '../../../descriptors/index.js';
import type { JobRequest, Offer, PastRequest } from '../../catalogue/index.js';
import { ApiError, upload } from '../client.js';
import { formatBytes } from '../format.js';

/** A file that the user chose, or one of an earlier job. With neither `file` nor `upload` it must be chosen again. */
export interface DraftFile {
  name: string;
  file?: File;
  upload?: string;
}

export type DraftTargets = Required<NonNullable<JobRequest['targets']>>;

/** The request's units for each of the form's. */
const TARGET_UNITS = { timeS: 60, cost: 1 };

/** The form's contents. Every edit makes a new object, so a plan is valid only for the object that it was made for. */
export interface Draft {
  offer: Offer;
  /** As typed. */
  values: Record<string, string>;
  files: Record<string, DraftFile[]>;
  /** For each input, URLs on separate lines. */
  urls: Record<string, string>;
  destination: string;
  name: string;
  utility: string;
  /** Times are in minutes. */
  targets: Record<keyof DraftTargets, { content: string; worthless: string }>;
  deadlineMin: string;
  budget: string;
  priority: string;
}

export function newDraft(offer: Offer, past?: PastRequest): Draft {
  const values = Object.entries(offer.values).map(([name, field]) => {
    const fallback = field.type === 'choice' ? field.values[0]! : field.type === 'boolean' ? false : '';
    return [name, String(past?.values[name] ?? field.default ?? fallback)] as const;
  });
  const target = (figure: keyof DraftTargets): Draft['targets']['cost'] => {
    const given = past?.targets?.[figure];
    const text = (end: 'content' | 'worthless'): string => (given ? `${given[end] / TARGET_UNITS[figure]}` : '');
    return { content: text('content'), worthless: text('worthless') };
  };
  return {
    offer,
    values: Object.fromEntries(values),
    files: past?.files ?? {},
    urls: Object.fromEntries(Object.entries(past?.urls ?? {}).map(([name, list]) => [name, list.join('\n')])),
    destination: past?.destination ?? '',
    name: past?.name ?? '',
    utility: past?.utility ?? '',
    targets: { timeS: target('timeS'), cost: target('cost') },
    deadlineMin: past?.deadline ? `${past.deadline / 60}` : '',
    priority: `${past?.priority || ''}`,
    budget: `${past?.budget ?? ''}`,
  };
}

function parseValue(field: Offer['values'][string], text: string): Value {
  if (field.type === 'choice') return field.values.find((value) => String(value) === text) ?? text;
  return field.type === 'text' ? text : field.type === 'boolean' ? text === 'true' : Number(text);
}

const uploadIds = new WeakMap<File, string>();

interface UploadControl {
  signal: AbortSignal;
  onProgress: (text: string | undefined) => void;
}

/** Uploads the draft's new files and calls `send`. If an upload has expired meanwhile, it sends the files again. */
export async function withRequest<T>(
  draft: Draft,
  control: UploadControl,
  send: (request: JobRequest) => Promise<T>,
): Promise<T> {
  const files = Object.values(draft.files).flatMap((list) => list.flatMap(({ file }) => file ?? []));
  const attempt = async (): Promise<T> => {
    await uploadAll(
      files.filter((file) => !uploadIds.has(file)),
      control,
    );
    return send(toRequest(draft));
  };
  return attempt().catch((error: unknown) => {
    if (!files.length || !(error instanceof ApiError) || !error.body.isUploadMissing) throw error;
    for (const file of files) uploadIds.delete(file);
    return attempt();
  });
}

async function uploadAll(files: File[], { signal, onProgress }: UploadControl): Promise<void> {
  const total = files.reduce((bytes, { size }) => bytes + size, 0);
  let sent = 0;
  try {
    for (const file of files) {
      const report = (bytes: number): void =>
        onProgress(`Uploading ${file.name}: ${formatBytes(sent + bytes)} of ${formatBytes(total)}`);
      report(0);
      uploadIds.set(file, (await upload(file, signal, report)).id);
      sent += file.size;
    }
  } finally {
    onProgress(undefined);
  }
}

function toTargets(typed: Draft['targets']): JobRequest['targets'] {
  const [timeS, cost] = (['timeS', 'cost'] as const).map((figure) => {
    const [{ content, worthless }, unit] = [typed[figure], TARGET_UNITS[figure]];
    return content ? { content: unit * Number(content), worthless: unit * Number(worthless) } : undefined;
  });
  return (timeS ?? cost) && { timeS, cost };
}

function toRequest(draft: Draft): JobRequest {
  const { offer, values, files, urls, destination, name, utility, targets, deadlineMin, budget } = draft;
  const named = ({ name, file, upload }: DraftFile): { name: string; upload: string } => ({
    name,
    upload: file ? uploadIds.get(file)! : upload!,
  });
  return {
    application: offer.name,
    values: Object.fromEntries(
      Object.entries(offer.values).map(([key, field]) => [key, parseValue(field, values[key]!)]),
    ),
    files: Object.fromEntries(
      Object.keys(offer.files).map((key) => [
        key,
        [...(files[key] ?? []).map(named), ...(urls[key]?.match(/\S.*\S/g) ?? [])],
      ]),
    ),
    destination: destination.trim() || undefined,
    name: name.trim() || undefined,
    utility: utility || undefined,
    targets: toTargets(targets),
    deadline: deadlineMin ? 60 * Number(deadlineMin) : undefined,
    budget: budget ? Number(budget) : undefined,
  };
}
