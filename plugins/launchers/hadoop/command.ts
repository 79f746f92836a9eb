import { basename } from 'node:path';

/** An argument that says where the `-D` options go. */
const MARKER = '@options';

/**
 * Hadoop reads `-D` options only before the program's own arguments: after the jar and its class, if a word that could
 * be one follows, or else after the program and its subcommand.
 */
export function withOptions(given: readonly string[], options: readonly string[], hadoop: string): string[] {
  const command = given[0]!.endsWith('.jar') ? [hadoop, 'jar', ...given] : [...given];
  if (command.includes(MARKER)) return command.toSpliced(command.indexOf(MARKER), 1, ...options);
  const isHadoop = /^(hadoop|yarn|mapred)$/.test(basename(command[0]!)) || command[0] === hadoop;
  if (!isHadoop) return command.toSpliced(1, 0, ...options);
  const subcommand = command[1] === '--config' ? 3 : 1;
  if (command[subcommand] !== 'jar') return command.toSpliced(subcommand + 1, 0, ...options);
  const hasClass = /^[A-Za-z_][\w.$]*$/.test(command[subcommand + 2] ?? '');
  return command.toSpliced(subcommand + (hasClass ? 3 : 2), 0, ...options);
}
