import { cloneElement, type VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { FileField, ValueField } from '../../catalogue/index.js';
import type { Draft, DraftFile, DraftTargets } from './draft.js';
import type { FieldProblems } from './problems.js';

interface FieldsProps {
  draft: Draft;
  problems: FieldProblems;
  onChange: (changes: Partial<Draft>) => void;
}

const onText = (set: (text: string) => void) => (event: Event) => set((event.currentTarget as HTMLInputElement).value);

/** The inputs that an application declares, and those that every request has. */
export function Fields({ draft, problems, onChange }: FieldsProps): VNode {
  const { offer, values, files, urls, targets } = draft;
  const field = (key: string, title: string, control: VNode, hint?: string): VNode => (
    <div key={key} class="field">
      <label>
        {title}
        {cloneElement(control, { 'aria-invalid': key in problems, 'aria-describedby': `about-${key}` })}
      </label>
      <div id={`about-${key}`}>
        {hint && <small>{hint}</small>}
        {problems[key] && (
          <p class="problem" role="alert">
            {problems[key].join('\n')}
          </p>
        )}
      </div>
    </div>
  );
  const bind = (key: 'name' | 'utility' | 'deadlineMin' | 'budget' | 'destination' | 'priority'): object => ({
    value: draft[key],
    onInput: onText((text) => onChange({ [key]: text })),
  });
  const targetFields = (figure: keyof DraftTargets, ...titles: [string, string]): VNode[] => {
    const target = targets[figure];
    const required = Boolean(target.content || target.worthless);
    return (['content', 'worthless'] as const).map((end, i) => {
      const onInput = onText((text) => onChange({ targets: { ...targets, [figure]: { ...target, [end]: text } } }));
      const control = <input type="number" min={0} step="any" {...{ value: target[end], required, onInput }} />;
      return field(`targets.${figure}${i ? '' : '.content'}`, titles[i]!, control);
    });
  };
  const [showsTargets, setShowsTargets] = useState(Object.values(targets).some(({ content }) => content));
  const hasTargetProblem = Object.keys(problems).some((key) => key.startsWith('targets.'));
  return (
    <>
      {offer.description && <small>{offer.description}</small>}
      {Object.entries(offer.files).map(([name, file]) => {
        const control = fileInput(file, files[name] ?? [], (list) => onChange({ files: { ...files, [name]: list } }));
        return field(
          `files.${name}`,
          file.title ?? name,
          control,
          describeEarlierFiles(files[name] ?? []) ?? file.description,
        );
      })}
      {Object.entries(offer.files).map(([name, { title = name, prefixes }]) => {
        const onInput = onText((text) => onChange({ urls: { ...urls, [name]: text } }));
        return (
          prefixes &&
          field(
            `urls.${name}`,
            `${title}, by URL`,
            <textarea value={urls[name] ?? ''} onInput={onInput} />,
            `One on each line, under ${prefixes.join(' or ')}`,
          )
        );
      })}
      {offer.destinations &&
        field(
          'destination',
          'Folder for the outputs',
          <input {...bind('destination')} />,
          `Optional, under ${offer.destinations.join(' or ')}`,
        )}
      {Object.entries(offer.values).map(([name, value]) => {
        const control = valueInput(value, values[name]!, (text) => onChange({ values: { ...values, [name]: text } }));
        return field(`values.${name}`, value.title ?? name, control, value.description);
      })}
      {field(
        'utility',
        'Goal',
        <select {...bind('utility')}>
          <option value="">default</option>
          {offer.utilities.map((name) => (
            <option value={name}>{name}</option>
          ))}
        </select>,
      )}
      {field(
        'deadline',
        'Deadline, in minutes',
        <input type="number" min={0} step="any" placeholder="none" {...bind('deadlineMin')} />,
      )}
      {field(
        'budget',
        'Budget',
        <input type="number" min={0} step="any" placeholder="none" {...bind('budget')} />,
        "In the currency of the resources' prices, or in core-hours if they have none.",
      )}
      <details
        open={showsTargets || hasTargetProblem}
        onToggle={({ currentTarget }) => setShowsTargets(currentTarget.open)}
        onInvalidCapture={({ currentTarget }) => (currentTarget.open = true)}
      >
        <summary>Soft targets</summary>
        <div class="stack">
          <small>A result is fully useful up to the first figure, and of no use from the second.</small>
          {targetFields('timeS', 'Content within, in minutes', 'Worthless after, in minutes')}
          {targetFields('cost', 'Content up to a cost of', 'Worthless from a cost of')}
        </div>
      </details>
      {field(
        'priority',
        'Priority',
        <input type="number" step={1} placeholder="0" {...bind('priority')} />,
        'Higher goes first among your waiting jobs.',
      )}
      {field('name', 'Job name', <input maxLength={200} placeholder={offer.name} {...bind('name')} />)}
    </>
  );
}

function valueInput(field: ValueField, text: string, set: (text: string) => void): VNode {
  const bound = { value: text, onInput: onText(set) };
  switch (field.type) {
    case 'choice':
      return (
        <select {...bound}>
          {field.values.map(String).map((value) => (
            <option value={value}>{value}</option>
          ))}
        </select>
      );
    case 'boolean':
      return (
        <input
          type="checkbox"
          checked={text === 'true'}
          onInput={({ currentTarget }) => set(`${currentTarget.checked}`)}
        />
      );
    case 'text':
      return <input required={field.default === undefined} {...bound} />;
    default:
      return (
        <input
          type="number"
          required
          min={field.min}
          max={field.max}
          step={field.type === 'integer' ? 1 : 'any'}
          {...bound}
        />
      );
  }
}

const isExpired = ({ file, upload }: DraftFile): boolean => !file && !upload;

function fileInput(
  { many, optional, extensions, prefixes }: FileField,
  files: DraftFile[],
  set: (files: DraftFile[]) => void,
): VNode {
  return (
    <input
      type="file"
      multiple={many}
      accept={extensions?.join()}
      required={files.length ? files.some(isExpired) : !optional && !prefixes}
      onChange={({ currentTarget }) => set([...currentTarget.files!].map((file) => ({ name: file.name, file })))}
    />
  );
}

function describeEarlierFiles(files: DraftFile[]): string | undefined {
  if (!files[0] || files[0].file) return undefined;
  const names =
    files
      .slice(0, 5)
      .map(({ name }) => name)
      .join(', ') + (files.length > 5 ? ` and ${files.length - 5} more` : '');
  return files.some(isExpired)
    ? `No longer on the server, so choose again: ${names}`
    : `Unless you choose others: ${names}`;
}
