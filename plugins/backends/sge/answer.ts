import { errorMessage, parseXml, type XmlNode } from 'mapek/plugin';

/** Parses a command's `-xml` output, after any banner. Truncated output is an error. */
export async function parseAnswer(text: string, program: string, root: string): Promise<XmlNode> {
  const document = await parseXml(Buffer.from(text.slice(Math.max(0, text.indexOf('<?xml')))), program).catch(
    (error) => {
      throw new Error(`the answer of ${errorMessage(error)}`);
    },
  );
  if (document.name !== root) throw new Error(`${program} answered with <${document.name}>, not <${root}>`);
  return document;
}

export const descendants = (node: XmlNode, name: string): XmlNode[] =>
  node.children.flatMap((child) => (child.name === name ? child : descendants(child, name)));
