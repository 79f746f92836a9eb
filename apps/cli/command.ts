import { Command, InvalidArgumentError } from 'commander';

/** The options that every command takes. */
export interface CommonFlags {
  json?: boolean;
  knowledge?: string;
  config?: string;
}

/** A command with the common options. `commands.ts` gives it its name and description. */
export function command(): Command {
  return new Command()
    .option('--json', 'print one JSON document')
    .option('--knowledge <path|url>', 'the knowledge base (default: .mapek/knowledge.db)')
    .option('--config <file>', "a module that exports the controller's options (default: mapek.config.js or .mjs)");
}

export const subcommand = (name: string, description: string): Command => command().name(name).description(description);

/** Prints a command's result: as JSON under `--json`, and otherwise as the text that `describe` returns. */
export function print<T>({ json }: CommonFlags, result: T, describe: (result: T) => string): void {
  console.log(json ? JSON.stringify(result, null, 2) : describe(result));
}

function numberParser(wording: string, holds: (value: number) => boolean): (text: string) => number {
  return (text) => {
    if (text.trim() === '' || !holds(Number(text))) throw new InvalidArgumentError(`It must be ${wording}.`);
    return Number(text);
  };
}

export const asNumber = numberParser('a number', Number.isFinite);
export const asCount = numberParser('a whole number of at least 1', (x) => Number.isSafeInteger(x) && x >= 1);
export const asIndex = numberParser('a whole number of at least 0', (x) => Number.isSafeInteger(x) && x >= 0);
export const asAmount = numberParser('a number of at least 0', (x) => Number.isFinite(x) && x >= 0);

export type PolicyOptions = Record<string, number | string | boolean>;

/** Collects each `--option NAME=VALUE`. */
export function addOption(text: string, options: PolicyOptions = {}): PolicyOptions {
  const [, name, value] = /^([^=]+)=(.+)$/.exec(text) ?? [];
  if (!name || !value) throw new InvalidArgumentError('It must be NAME=VALUE.');
  const plain = /^(true|false)$/.test(value) ? value === 'true' : value;
  return { ...options, [name]: Number.isNaN(Number(value)) ? plain : Number(value) };
}

/** Resolves at the first SIGINT or SIGTERM. A second signal ends the process at once. */
export function stopSignal(): Promise<void> {
  return new Promise((resolve) => {
    const stop = (): void => {
      process.off('SIGINT', stop).off('SIGTERM', stop);
      resolve();
    };
    process.on('SIGINT', stop).on('SIGTERM', stop);
  });
}
