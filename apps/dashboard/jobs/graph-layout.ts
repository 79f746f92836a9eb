export const NODE = { width: 170, height: 112 };
const GAP = { x: 16, y: 36 };

interface GraphNode {
  name: string;
  needs: readonly string[];
}

interface GraphLayout {
  /** Each node's top left corner, by its name. */
  corners: Map<string, { x: number; y: number }>;
  /** As SVG paths. */
  edges: string[];
  width: number;
  height: number;
}

const top = (row: number): number => row * (NODE.height + GAP.y);

/**
 * A layered layout. `nodes` come after those that they need, and each goes one row below its lowest parent. An edge that
 * skips a row gets a slot of its own in it: behind a node it would look like that node's edge.
 */
export function layOut(nodes: readonly GraphNode[]): GraphLayout {
  const rowOf = new Map<string, number>();
  const lastChildRow = new Map<string, number>();
  for (const { name, needs } of nodes) {
    const row = Math.max(0, ...needs.map((parent) => rowOf.get(parent)! + 1));
    rowOf.set(name, row);
    for (const parent of needs) lastChildRow.set(parent, Math.max(row, lastChildRow.get(parent) ?? 0));
  }

  // For each row, the middle of each node or of its passing edges, from the graph's middle.
  const middles: Map<string, number>[] = [];
  let width = 0;
  for (let row = 0; row <= Math.max(...rowOf.values()); row++) {
    const slots = nodes.flatMap(({ name, needs }) => {
      if (rowOf.get(name) === row) return { name, width: NODE.width, sources: needs };
      return rowOf.get(name)! < row && row < (lastChildRow.get(name) ?? 0) ? { name, width: 0, sources: [name] } : [];
    });
    // Slots are ordered by the mean position of their sources, which avoids most crossings.
    const barycentre = ({ sources }: (typeof slots)[number]): number =>
      sources.reduce((sum, source) => sum + middles[row - 1]!.get(source)! / sources.length, 0);
    const rowWidth = slots.reduce((sum, slot) => sum + slot.width + GAP.x, 0);
    let left = -rowWidth / 2;
    middles[row] = new Map();
    for (const slot of slots.toSorted((a, b) => barycentre(a) - barycentre(b))) {
      middles[row]!.set(slot.name, left + (slot.width + GAP.x) / 2);
      left += slot.width + GAP.x;
    }
    width = Math.max(width, rowWidth);
  }

  const x = (name: string, row: number): number => width / 2 + middles[row]!.get(name)!;
  const edge = (from: string, to: string): string => {
    const [first, last] = [rowOf.get(from)!, rowOf.get(to)!];
    let path = `M${x(from, first)} ${top(first) + NODE.height}`;
    for (let row = first + 1; row <= last; row++) {
      const [x1, x2, bendY] = [x(from, row - 1), x(row < last ? from : to, row), top(row) - GAP.y / 2];
      path += `C${x1} ${bendY} ${x2} ${bendY} ${x2} ${top(row)}${row < last ? `v${NODE.height}` : ''}`;
    }
    return path;
  };
  return {
    corners: new Map([...rowOf].map(([name, row]) => [name, { x: x(name, row) - NODE.width / 2, y: top(row) }])),
    edges: nodes.flatMap(({ name, needs }) => needs.map((parent) => edge(parent, name))),
    width,
    height: top(middles.length) - GAP.y,
  };
}
