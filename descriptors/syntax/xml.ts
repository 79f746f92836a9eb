import { MAX_NESTING, TOO_DEEP } from './json.js';
import { InputError } from '../problem.js';

/** An XML element as plain data. Namespaces, comments and processing instructions are left out. */
export interface XmlNode {
  name: string;
  line: number;
  attributes: Record<string, string>;
  children: XmlNode[];
  text: string;
}

/** Plainer wording for the parser's most common errors. */
const CAUSES: [pattern: RegExp, cause: string][] = [
  [/^Excessive depth/, TOO_DEEP],
  [/^Document is empty/, 'the file is empty'],
  [/^Start tag expected/, 'this is not XML: it does not start with an element'],
  [/^(StartTag: invalid element name|Unescaped '<')/, 'this is not well-formed XML: write < as &lt;'],
  [/EntityRef: /, 'this is not well-formed XML: write & as &amp;'],
  [/^(AttValue: .* expected|String not started)/, 'this is not well-formed XML: put the value in straight quotes'],
  [/^Invalid bytes/, 'the text is not in the encoding that the file declares; save it as UTF-8'],
];

/** Parses XML. A DOCTYPE is refused, so no entity is expanded and nothing is fetched. */
export async function parseXml(bytes: Uint8Array, file: string): Promise<XmlNode> {
  // The library awaits at its top level, which a static import would pass on to those who `require` us.
  const { ParseOption, XmlCData, XmlDocument, XmlElement, XmlParseError, XmlText } = await import('libxml2-wasm');
  const refuseDoctype = (): void => {
    const before = /^[^]*?(?=<!DOCTYPE)/.exec(Buffer.from(bytes).toString('latin1'))?.[0] ?? '';
    throw new InputError({
      file,
      line: before.split('\n').length,
      message: 'a DOCTYPE and its entities are not allowed',
    });
  };

  function toNode(element: InstanceType<typeof XmlElement>, depth: number): XmlNode {
    const { name, line } = element;
    if (depth > MAX_NESTING) throw new InputError({ file, line, message: TOO_DEEP });
    const attributes = Object.fromEntries(element.attrs.filter((a) => !a.prefix).map((a) => [a.name, a.value]));
    const node: XmlNode = { name, line, attributes, children: [], text: '' };
    for (let child = element.firstChild; child; child = child.next) {
      if (child instanceof XmlElement) node.children.push(toNode(child, depth + 1));
      else if (child instanceof XmlText || child instanceof XmlCData) node.text += child.content;
    }
    return node;
  }

  let document: InstanceType<typeof XmlDocument> | undefined;
  try {
    const option = ParseOption.XML_PARSE_NO_XXE | ParseOption.XML_PARSE_NONET | ParseOption.XML_PARSE_BIG_LINES;
    document = XmlDocument.fromBuffer(bytes, { option });
    if (document.dtd) refuseDoctype();
    return toNode(document.root, 1);
  } catch (error) {
    if (!(error instanceof XmlParseError)) throw error;
    if (Buffer.from(bytes).includes('<!DOCTYPE')) refuseDoctype();
    const { line = 1, message = 'Document is empty' } = error.details[0] ?? {};
    const cause =
      CAUSES.find(([pattern]) => pattern.test(message))?.[1] ?? `this is not well-formed XML: ${message.trim()}`;
    throw new InputError({ file, line, message: cause });
  } finally {
    document?.dispose();
  }
}
