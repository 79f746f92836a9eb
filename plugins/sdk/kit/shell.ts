/** Text as one word of a POSIX shell. */
export const shellQuote = (text: string | number): string => `'${String(text).replaceAll("'", `'\\''`)}'`;

/** A command as a POSIX shell reads it back, byte for byte. */
export const commandLine = (command: readonly (string | number)[]): string => command.map(shellQuote).join(' ');

/** The command that runs a script with these arguments as `$1` and so on. */
export const shellCommand = (script: string, ...args: readonly string[]): string[] => [
  'sh',
  '-c',
  script,
  'sh',
  ...args,
];
