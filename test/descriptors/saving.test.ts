import { describe, expect, test } from 'vitest';
import { jobIn, refusalOf } from '../support/descriptors.js';

const JOB = {
  application: { name: 'Zoë', command: ['sort', 'a/b'], parameters: { sizeGb: 1.5, isFast: true } },
  resources: [{ name: 'local' }],
  constraints: ['sizeGb < 2'],
};
const JSON_JOB = `{
  "application": {
    "name": "Zoë",
    "command": ["sort", "a/b"],
    "parameters": { "sizeGb": 1.5, "isFast": true }
  },
  "resources": [{ "name": "local" }],
  "constraints": ["sizeGb < 2"]
}`;
const XML_JOB = `<job>
  <application name="Zoë">
    <command><arg>sort</arg><arg>a/b</arg></command>
    <parameters><parameter name="sizeGb">1.5</parameter><parameter name="isFast">true</parameter></parameters>
  </application>
  <resources><resource name="local"/></resources>
  <constraints><constraint>sizeGb &lt; 2</constraint></constraints>
</job>`;

const utf16 = (text) => Buffer.from(`\ufeff${text}`, 'utf16le');
const latin1 = (text) => Buffer.from(text, 'latin1');

describe('JSON', () => {
  test.each([
    ['a byte-order mark', `\ufeff${JSON_JOB}`],
    ['CRLF', JSON_JOB.replaceAll('\n', '\r\n')],
    ['CR', JSON_JOB.replaceAll('\n', '\r')],
    ['comments', `// a job\n${JSON_JOB.replace('"name"', '/* its name */ "name"')}`],
    ['trailing commas', JSON_JOB.replace(/\s*[\]}]/g, ',$&')],
  ])('with %s is the same job', async (_, content) => {
    expect(await jobIn({ 'job.json': content })).toEqual(JOB);
  });

  test.each([
    ['UTF-16', utf16(JSON_JOB), /^job.json: this is not UTF-8 text; save it as UTF-8$/],
    ['UTF-16 and no mark', Buffer.from('{"a":1}', 'utf16le'), /:1: .*save the file as UTF-8$/],
    ['Latin-1', latin1(JSON_JOB), /^job.json: this is not UTF-8 text/],
    ['curly quotes', JSON_JOB.replace('"Zoë"', '“Zoë”'), /:3: .*use straight double quotes$/],
    ['single quotes', JSON_JOB.replaceAll('"', "'"), /:2: .*use straight double quotes$/],
    ['a bare key', JSON_JOB.replace('"name"', 'name'), /:3: .*put each key in double quotes$/],
    ["Python's True", JSON_JOB.replace('true', 'True'), /:5: .*in lower case$/],
    ['a decimal comma', JSON_JOB.replace('1.5', '1,5'), /:5: .*decimal point/],
    ['a backslash', JSON_JOB.replace('a/b', 'a\\d'), /:4: .*write a backslash as \\\\$/],
    ['a no-break space', JSON_JOB.replace(' ', '\u00a0'), /:2: .*invisible character/],
    ['a # comment', `# a job\n${JSON_JOB}`, /:1: .*start a comment with \/\/$/],
    ['a missing comma', JSON_JOB.replace('"Zoë",', '"Zoë"'), /:4: .*comma expected at "command"$/],
    ['XML inside', XML_JOB, /:1: .*must end in \.xml$/],
    ['CRLF and a typo', JSON_JOB.replaceAll('\n', '\r\n').replace('command', 'comand'), /:4: .*"command"\?$/],
  ])('with %s gets the cause', async (_, content, cause) => {
    expect(await refusalOf({ 'job.json': content })).toMatch(cause);
  });
});

describe('XML', () => {
  test.each([
    ['a byte-order mark', `\ufeff${XML_JOB}`],
    ['UTF-16', utf16(XML_JOB)],
    ['a declared encoding', latin1(`<?xml version="1.0" encoding="ISO-8859-1"?>${XML_JOB}`)],
    ['CRLF', XML_JOB.replaceAll('\n', '\r\n')],
    ['comments', XML_JOB.replaceAll('</', '<!-- note --></')],
    ['CDATA', XML_JOB.replace('&lt;', '<![CDATA[<]]>')],
    ['TRUE', XML_JOB.replace('true', 'TRUE')],
    ['each text on its own line', XML_JOB.replace(/>([^<\n]+)</g, '>\n      $1\n    <')],
    ['an element for an attribute', XML_JOB.replace(' name="Zoë">', '><name>Zoë</name>')],
    ['a namespace', XML_JOB.replace('<job', '<job xmlns="urn:x" xmlns:xsi="urn:y" xsi:schemaLocation="job.xsd"')],
  ])('with %s is the same job', async (_, content) => {
    expect(await jobIn({ 'JOB.XML': content })).toEqual(JOB);
  });

  test.each([
    ['Latin-1', latin1(XML_JOB), /:2: .*save it as UTF-8$/],
    ['a bare <', XML_JOB.replace('&lt;', '<'), /:7: .*write < as &lt;$/],
    ['a bare &', XML_JOB.replace('a/b', 'a && b'), /:3: .*write & as &amp;$/],
    ['curly quotes', XML_JOB.replace('"Zoë"', '“Zoë”'), /:2: .*straight quotes$/],
    ['a decimal comma', XML_JOB.replace('1.5', '1,5'), /:4: "1,5" may be a number or text/],
    ['a command as text', XML_JOB.replace(/<arg>.*<\/arg>/, 'sort a'), /:3: application.command: must be a list/],
    ['a misspelt entry', XML_JOB.replace('<resource ', '<resorce '), /:6: .*did you mean "resource"\?$/],
    ['another root', '<application name="a"/>', /:1: the root must be <job>/],
    ['JSON inside', JSON_JOB, /:1: this is not XML/],
  ])('with %s gets the cause', async (_, content, cause) => {
    expect(await refusalOf({ 'job.xml': content })).toMatch(cause);
  });

  test('keeps text that only looks like a number', async () => {
    const { application } = await jobIn({
      'job.xml': `<job><resources><resource name="r"/></resources><application name="a" version="2.10">
        <command><arg>1.50</arg><arg> x </arg></command>
        <env><variable name="PYTHON">3.10</variable><variable name="DEBUG">True</variable></env>
        <parameters>
          <parameter name="price">0.50</parameter>
          <parameter name="agent">007</parameter>
          <parameter name="seed">12345678901234567891</parameter>
          <parameter name="devices" type="string">0,1</parameter>
        </parameters></application></job>`,
    });
    expect(application).toMatchObject({
      version: '2.10',
      command: ['1.50', ' x '],
      env: { PYTHON: '3.10', DEBUG: 'True' },
      parameters: { price: 0.5, agent: '007', seed: '12345678901234567891', devices: '0,1' },
    });
  });
});
