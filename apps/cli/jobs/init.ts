import { writeFile } from 'node:fs/promises';
import { command, print, type CommonFlags } from '../command.js';

const SCRIPT = "console.log('Hello from', process.argv[1], 'core(s)')";

const AS_JSON = {
  application: { name: 'hello', command: ['node', '-e', SCRIPT, '${vcpus}'] },
  resources: [{ name: 'here', backend: 'local', parameters: { vcpus: { min: 1, max: 4 } } }],
  utility: 'balanced',
};

const AS_XML = `<?xml version="1.0" encoding="UTF-8"?>
<job utility="balanced">
  <application name="hello">
    <command>
      <arg>node</arg>
      <arg>-e</arg>
      <arg>${SCRIPT}</arg>
      <arg>\${vcpus}</arg>
    </command>
  </application>
  <resources>
    <resource name="here" backend="local">
      <parameters>
        <parameter name="vcpus" min="1" max="4"/>
      </parameters>
    </resource>
  </resources>
</job>
`;

export const initCommand = command()
  .argument('[file]', 'where to write it; XML if it ends in .xml', 'job.json')
  .action(async (file: string, options: CommonFlags) => {
    const text = /\.xml$/i.test(file) ? AS_XML : `${JSON.stringify(AS_JSON, null, 2)}\n`;
    await writeFile(file, text, { flag: 'wx' }).catch((error: NodeJS.ErrnoException) => {
      throw error.code === 'EEXIST' ? new Error(`${file} is already there, and was left as it is`) : error;
    });
    print(options, { file }, () => `Wrote ${file}. Next: mapek plan ${file}, then mapek run ${file}`);
  });
