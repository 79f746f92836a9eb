import picomatch from 'picomatch';
import { didYouMean, sum, type Capacity, type XmlNode } from 'mapek/plugin';
import { sgeGib } from '../../readers/index.js';
import { descendants, parseAnswer } from './answer.js';

export const QHOST = ['qhost', '-xml', '-q'];

const childText = ({ children }: XmlNode, name: string): string =>
  children.find(({ attributes }) => attributes.name === name)?.text.trim() ?? '';
const largest = (values: number[]): number => values.reduce((a, b) => Math.max(a, b), 0);

function queueMatcher(queue: string): (node: XmlNode) => boolean {
  const matches = picomatch(queue.split(',').map((name) => name.replace(/@.*/, '') || '*'));
  return ({ attributes }) => matches(attributes.name ?? '');
}

/** Whether any instance of the queue is neither disabled, unreachable nor in error. */
export async function hasOpenQueue(text: string, queue = '*'): Promise<boolean> {
  const instances = descendants(await parseAnswer(text, 'qhost', 'qhost'), 'queue').filter(queueMatcher(queue));
  return instances.some((instance) => !/[duEc]/.test(childText(instance, 'state_string')));
}

/** The capacity of the hosts of the queue, or of all queues. Queues on one host share its cores. */
export async function parseCapacity(text: string, queue = '*'): Promise<Capacity> {
  const document = await parseAnswer(text, 'qhost', 'qhost');
  const isWanted = queueMatcher(queue);
  const hosts = descendants(document, 'host').flatMap((host) => {
    const all = descendants(host, 'queue');
    const wanted = all.filter(isWanted);
    const maxSlots = (queues: XmlNode[]): number => largest(queues.map((one) => Number(childText(one, 'slots'))));
    const used = sum(all.map((one) => Number(childText(one, 'slots_used'))));
    const free = Math.max(0, maxSlots(wanted.filter((one) => !childText(one, 'state_string'))) - used);
    return wanted.length ? { slots: maxSlots(wanted), free, memoryGib: sgeGib(childText(host, 'mem_total')) ?? 0 } : [];
  });
  if (hosts.length === 0) {
    const known = new Set(descendants(document, 'queue').map(({ attributes }) => attributes.name ?? ''));
    throw new Error(`no host is in the queue "${queue}"${didYouMean(queue, known)}`);
  }
  return {
    nodes: hosts.length,
    vcpus: largest(hosts.map(({ slots }) => slots)),
    memoryGib: largest(hosts.map(({ memoryGib }) => memoryGib)) || undefined,
    totalVcpus: sum(hosts.map(({ slots }) => slots)),
    freeVcpus: sum(hosts.map(({ free }) => free)),
  };
}
