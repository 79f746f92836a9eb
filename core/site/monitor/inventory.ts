import { z } from 'zod';
import { describeProblem, infrastructureSchema, namesOf, problemsIn } from '../../../descriptors/index.js';
import type { Infrastructure } from '../../../descriptors/index.js';
import type { HostReading, Inventory, Measurements, VmReading } from '../driver.js';

const STATES = { on: 'on', booting: 'on', off: 'off', disabled: 'disabled', failed: 'silent' } as const;

/** A descriptor as a driver would report it. */
export function toInventory({ hosts, vms = [], ...settings }: Infrastructure): Inventory {
  const readings = new Map<string, HostReading & { vms: VmReading[] }>();
  for (const entry of hosts) {
    const { name, count, state = 'on', ...hardware } = entry;
    for (const name of namesOf(entry)) readings.set(name, { name, state: STATES[state], hardware, vms: [] });
  }
  const waiting: VmReading[] = [];
  for (const entry of vms) {
    const { count, host, ...vm } = entry;
    const list = host === undefined ? waiting : readings.get(host)!.vms;
    for (const name of namesOf(entry)) list.push({ ...vm, name });
  }
  return { ...settings, hosts: [...readings.values()], waiting };
}

const hosts = z.array(z.object({ name: z.string().min(1) }));
const measurementsSchema = z.object({ hosts, vms: z.instanceof(Map).optional() });
const inventorySchema = z.object({
  ...infrastructureSchema.omit({ vms: true }).shape,
  hosts,
  waiting: z.array(z.custom(isVm, 'must be a VM with a name and cores')).optional(),
});
const hostSchema = z.object({
  state: z.enum(['on', 'off', 'disabled', 'silent']),
  hardware: z
    .object({ ...infrastructureSchema.shape.hosts.element.shape, cores: z.number().min(0) })
    .partial()
    .optional(),
});

const isAmount = (value: unknown = 0): boolean => Number.isFinite(value) && (value as number) >= 0;

/** Written by hand, because a reading may hold a million VMs. */
function isVm(value: unknown): boolean {
  const { name, cores = NaN, memoryGib, diskGib, ageS, needs } = (value ?? {}) as Partial<VmReading>;
  const hasSize = isAmount(cores) && isAmount(memoryGib) && isAmount(diskGib);
  return typeof name === 'string' && hasSize && isAmount(ageS) && (needs === undefined || Array.isArray(needs));
}

function problemIn(schema: z.ZodType, value: unknown): string | undefined {
  const [problem] = problemsIn(schema, value, []);
  return problem && describeProblem(problem);
}

function problemInHost(host: HostReading): string | undefined {
  const { vms = [] } = host;
  if (!Array.isArray(vms)) return 'vms: must be a list';
  const index = vms.findIndex((vm) => !isVm(vm));
  return index < 0 ? problemIn(hostSchema, host) : `vms[${index}]: needs a name, and sizes that are numbers`;
}

/** Throws if a driver's reading is invalid as a whole. A host whose own part is invalid is reported as silent. */
export function checkInventory(inventory: Inventory, driver: string): Inventory {
  const problem = problemIn(inventorySchema, inventory);
  if (problem) throw new Error(`read() returned an invalid inventory: ${problem}`);
  const checkHost = (host: HostReading): HostReading => {
    const problem = problemInHost(host);
    return problem ? { name: host.name, state: 'silent', note: `${driver} gave an invalid reading: ${problem}` } : host;
  };
  return { ...inventory, hosts: inventory.hosts.map(checkHost) };
}

/** Throws if a monitor's reading is invalid. */
export function checkMeasurements(measurements: Measurements): Measurements {
  const problem =
    problemIn(measurementsSchema, measurements) ?? measurements.hosts.map(problemInHost).find((found) => found);
  if (problem) throw new Error(`read() returned invalid measurements: ${problem}`);
  return measurements;
}
