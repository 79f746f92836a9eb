/** The parameters of a run that describe its resources. The history does not say which others were tuned, so those count as inputs. */
export const RESOURCE_PARAMETERS: ReadonlySet<string> = new Set(
  'nodes splits vcpus memoryGib gpus pricePerHour billingUnitS powerWatts'.split(' '),
);
