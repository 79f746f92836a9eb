import type { VNode } from 'preact';
import { useAction } from '../use-action.js';
import { ErrorNotice } from './status.js';

interface ButtonProps {
  children: string;
  label?: string;
  /** A question that the user must answer first. */
  confirm?: string;
  work: (signal: AbortSignal) => Promise<unknown>;
}

/** Does `work` once at a time, and shows its error. It stays focusable while it is busy. */
export function Button({ children, label, confirm, work }: ButtonProps): VNode {
  const { run, isBusy, error } = useAction();
  const onClick = (): void => {
    if (!isBusy && (!confirm || window.confirm(confirm))) run(work);
  };
  return (
    <>
      <button type="button" aria-label={label} aria-busy={isBusy} onClick={onClick}>
        {children}
      </button>
      <ErrorNotice error={error} />
    </>
  );
}

interface SelectProps {
  label: string;
  value: string | undefined;
  choices: readonly (string | readonly [value: string, text: string])[];
  onChange: (value: string) => void;
}

export const Select = ({ label, value = '', choices, onChange }: SelectProps): VNode => (
  <select aria-label={label} value={value} onChange={({ currentTarget }) => onChange(currentTarget.value)}>
    {choices
      .map((choice) => (typeof choice === 'string' ? [choice, choice] : choice))
      .map(([key, text]) => (
        <option value={key}>{text}</option>
      ))}
  </select>
);

export const LabelledSelect = (props: SelectProps): VNode => (
  <label>
    {props.label}
    <Select {...props} />
  </label>
);
