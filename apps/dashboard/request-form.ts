import type { Value } from '../../descriptors/index.js';
import type { FileField, JobRequest, Offer, Upload, ValueField } from '../catalogue/index.js';
import { post } from './client.js';
import { h, type Child } from './dom.js';
import { select, small } from './widgets.js';

export interface RequestForm {
  fields: Child;
  /** Uploads the files that are new. */
  read(): Promise<JobRequest>;
}

interface Control<T> {
  element: HTMLElement;
  read(): T;
}

/** Well within the time that the server keeps an upload by default. */
const REUSE_MS = 10 * 60_000;
const uploads = new WeakMap<File, { id: string; atMs: number }>();

/** The form that an application's declared inputs call for. */
export function requestFormOf({ name: application, description, values, files, utilities }: Offer): RequestForm {
  const valueControls = Object.entries(values).map(([name, field]) => ({ name, field, ...valueControl(field) }));
  const fileControls = Object.entries(files).map(([name, field]) => ({ name, field, ...fileControl(field) }));
  const goal = select('Goal', [
    ['', "the application's own"],
    ...utilities.map((name): [string, string] => [name, name]),
  ]);
  const title = h('input', { maxlength: 200, placeholder: application });
  return {
    fields: [
      small(description),
      [...fileControls, ...valueControls].map(({ name, field, element }) =>
        h('label', {}, field.title ?? name, element, small(field.description)),
      ),
      h('label', {}, 'Goal', goal),
      h('label', {}, 'Job name', title),
    ],
    async read() {
      const request = { application, name: title.value.trim() || undefined, utility: goal.value || undefined };
      const given: JobRequest['files'] = {};
      for (const control of fileControls) given[control.name] = await control.read();
      return {
        ...request,
        files: given,
        values: Object.fromEntries(valueControls.map((control) => [control.name, control.read()])),
      };
    },
  };
}

function valueControl(field: ValueField): Control<Value> {
  if (field.type === 'choice') {
    const choices = field.values.map((value, i): [string, string] => [`${i}`, String(value)]);
    const element = select('', choices, `${field.values.indexOf(field.default!)}`);
    element.removeAttribute('aria-label');
    return { element, read: () => field.values[element.selectedIndex]! };
  }
  if (field.type === 'boolean') {
    const element = h('input', { type: 'checkbox', checked: field.default });
    return { element, read: () => element.checked };
  }
  if (field.type === 'text') {
    const element = h('input', { value: field.default, required: field.default === undefined });
    return { element, read: () => element.value };
  }
  const { min, max, default: value, type } = field;
  const element = h('input', { type: 'number', required: true, min, max, value, step: type === 'integer' ? 1 : 'any' });
  return { element, read: () => element.valueAsNumber };
}

function fileControl({ many, optional, extensions }: FileField): Control<Promise<{ name: string; upload: string }[]>> {
  const element = h('input', { type: 'file', multiple: many, required: !optional, accept: extensions?.join() });
  return {
    element,
    async read() {
      const named = [];
      for (const file of element.files!) named.push({ name: file.name, upload: await uploaded(file) });
      return named;
    },
  };
}

async function uploaded(file: File): Promise<string> {
  if ((uploads.get(file)?.atMs ?? 0) < Date.now() - REUSE_MS) {
    uploads.set(file, { id: (await post<Upload>('uploads', file)).id, atMs: Date.now() });
  }
  return uploads.get(file)!.id;
}
