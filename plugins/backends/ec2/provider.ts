import type * as Aws from '@aws-sdk/client-ec2';
import { z } from 'zod';
import { errorMessage, finding, NoCapacityError, QuotaError, RefusedError, type Finding } from 'mapek/plugin';
import { checkSshRules, importPeer, nameList, ThrottledError } from '../../sdk/cloud/index.js';
import type { Instance, Launch, MachineType, Provider } from '../../sdk/cloud/index.js';

const TOKEN_TAG = 'mapek-token';
const MAX_PER_CALL = 1000;
/** For an image that does not state the size of its root volume. */
const DEFAULT_DISK_GIB = 8;

const site = z.strictObject({
  image: z.string(),
  instanceType: nameList,
  subnet: z.string().optional(),
  securityGroups: nameList.optional(),
  placementGroup: z.string().optional(),
  diskGib: z.int().positive().optional(),
  spot: z.boolean().optional(),
});
export type Ec2Site = z.output<typeof site>;

export interface Ec2Access {
  /** For the SDK's client: `region`, `profile`, `credentials`, `endpoint`. The SDK's defaults apply to the rest. */
  client?: object;
  /** More parameters for every `RunInstances`, such as `IamInstanceProfile`. */
  runInstances?: object;
}

const STATES: Record<string, Instance['state']> = {
  pending: 'starting',
  stopping: 'down',
  stopped: 'down',
  // Irreversible, and no longer billed.
  'shutting-down': 'gone',
  terminated: 'gone',
};

const THROTTLED = /^(RequestLimitExceeded|Throttling|RequestThrottled)/;
const QUOTA = /(Limit|Count)Exceeded$/;
const NO_CAPACITY = /^Insufficient|^(Unsupported|SpotMaxPriceTooLow|UnfulfillableCapacity)$/;
/** Client errors that do not mean a bad request: it may have been received already, or credentials are being renewed. */
const UNCLEAR = /^(Idempotent|RequestExpired|ExpiredToken|AuthFailure)/;

export function ec2Provider({ client, runInstances }: Ec2Access): Provider<Ec2Site> {
  let connection: Promise<Aws.EC2> | undefined;

  async function request<T>(call: (ec2: Aws.EC2) => Promise<T>): Promise<T> {
    connection ??= importPeer('@aws-sdk/client-ec2', () => import('@aws-sdk/client-ec2')).then(({ EC2 }) => {
      const requestHandler = { connectionTimeout: 10_000, requestTimeout: 60_000, throwOnRequestTimeout: true };
      // The SDK's own retries would hide whether a launch that was rejected had succeeded on an earlier try.
      return new EC2({ requestHandler, ...client, maxAttempts: 1 });
    });
    return call(await connection).catch((error: unknown) => {
      throw sanitizeError(error);
    });
  }

  /** A page may be empty and yet not the last. */
  async function pages<P extends { NextToken?: string }>(
    page: (ec2: Aws.EC2, NextToken?: string) => Promise<P>,
  ): Promise<P[]> {
    const all: P[] = [];
    do all.push(await request((ec2) => page(ec2, all.at(-1)?.NextToken)));
    while (all.at(-1)!.NextToken);
    return all;
  }

  async function findImage({ image }: Ec2Site): Promise<Aws.Image> {
    const [found] = (await request((ec2) => ec2.describeImages({ ImageIds: [image] }))).Images ?? [];
    if (!found) throw new RefusedError(`EC2 has no image ${image} in this region`);
    return found;
  }

  async function buildRequest(launch: Launch<Ec2Site>): Promise<Aws.RunInstancesRequest> {
    const { token, tags, count, type, userData, site } = launch;
    const more: Partial<Aws.RunInstancesRequest> = runInstances ?? {};
    const Tags = [
      { Key: TOKEN_TAG, Value: token },
      ...(more.TagSpecifications?.find(({ ResourceType }) => ResourceType === 'instance')?.Tags ?? []),
      ...Object.entries(tags).map(([Key, Value]) => ({ Key, Value })),
    ];
    return {
      MetadataOptions: { HttpTokens: 'required' },
      ...more,
      ...(site.subnet && { SubnetId: site.subnet }),
      ...(site.securityGroups && { SecurityGroupIds: site.securityGroups }),
      ...(site.placementGroup && { Placement: { ...more.Placement, GroupName: site.placementGroup } }),
      ...(site.spot && { InstanceMarketOptions: { MarketType: 'spot' } }),
      BlockDeviceMappings: blockDevices(await findImage(site), launch, more.BlockDeviceMappings),
      ImageId: site.image,
      InstanceType: type.id as Aws._InstanceType,
      MinCount: count,
      MaxCount: count,
      ClientToken: token,
      UserData: userData,
      InstanceInitiatedShutdownBehavior: 'terminate',
      TagSpecifications: [
        { ResourceType: 'instance', Tags },
        ...(more.TagSpecifications?.filter(({ ResourceType }) => ResourceType !== 'instance') ?? []),
      ],
    };
  }

  async function dryRunLaunch(site: Ec2Site, type: MachineType): Promise<void> {
    const tags = { 'mapek-application': 'doctor', 'mapek-owner': 'doctor' };
    const launch = { token: 'doctor', tags, count: 1, type, fallbacks: [], inputGib: 0, userData: '', site };
    const parameters = await buildRequest(launch);
    await request((ec2) => ec2.runInstances({ ...parameters, DryRun: true })).catch((error: unknown) => {
      if (!(error instanceof Ec2Error && error.code === 'DryRunOperation')) throw error;
    });
  }

  async function admitsSsh({ securityGroups }: Ec2Site): Promise<boolean> {
    const query = securityGroups
      ? { GroupIds: securityGroups }
      : { Filters: [{ Name: 'group-name', Values: ['default'] }] };
    const { SecurityGroups = [] } = await request((ec2) => ec2.describeSecurityGroups(query));
    const admits = ({ IpProtocol, FromPort = 0, ToPort = 0 }: Aws.IpPermission): boolean =>
      IpProtocol === '-1' || (IpProtocol === 'tcp' && FromPort <= 22 && 22 <= ToPort);
    return SecurityGroups.some(({ IpPermissions }) => IpPermissions?.some(admits));
  }

  return {
    site,
    graceS: 300,
    accessFix: 'Set a region and credentials, as for the AWS command line, and allow ec2:Describe*.',

    async types({ instanceType, diskGib }) {
      const Filters = [{ Name: 'instance-type', Values: instanceType }];
      const found = await pages((ec2, NextToken) => ec2.describeInstanceTypes({ Filters, NextToken }));
      return found.flatMap(({ InstanceTypes = [] }) =>
        InstanceTypes.map((type) => ({ ...toMachineType(type), diskGib })),
      );
    },

    async launch(launch) {
      const parameters = await buildRequest(launch).catch((error: unknown) => {
        throw launchError(error, 0);
      });
      const errors: NoCapacityError[] = [];
      for (const [i, { id, vcpus }] of [launch.type, ...launch.fallbacks].entries()) {
        // EC2 rejects a client token that is reused with other parameters.
        const changes = {
          InstanceType: id as Aws._InstanceType,
          ClientToken: i ? `${launch.token}-${i}` : launch.token,
        };
        try {
          const { Instances = [] } = await request((ec2) => ec2.runInstances({ ...parameters, ...changes }));
          return Instances.map(({ InstanceId }) => InstanceId!);
        } catch (cause) {
          const error = launchError(cause, vcpus * launch.count);
          if (!(error instanceof NoCapacityError)) throw error;
          errors.push(error);
        }
      }
      throw errors.find((error) => error instanceof QuotaError) ?? errors[0]!;
    },

    async list() {
      const query = { Filters: [{ Name: 'tag-key', Values: [TOKEN_TAG] }], MaxResults: MAX_PER_CALL };
      const found = await pages((ec2, NextToken) => ec2.describeInstances({ ...query, NextToken }));
      return found.flatMap(({ Reservations = [] }) =>
        Reservations.flatMap(({ Instances = [] }) => Instances.map(toInstance)),
      );
    },

    async terminate(ids) {
      for (let i = 0; i < ids.length; i += MAX_PER_CALL) {
        await request((ec2) => ec2.terminateInstances({ InstanceIds: ids.slice(i, i + MAX_PER_CALL) }));
      }
    },

    async offer({ spot }, types) {
      if (!spot) return {};
      const InstanceTypes = types.map(({ id }) => id as Aws._InstanceType);
      const query = { InstanceTypes, ProductDescriptions: ['Linux/UNIX'], StartTime: new Date() };
      const found = await pages((ec2, NextToken) => ec2.describeSpotPriceHistory({ ...query, NextToken }));
      const prices = found.flatMap(({ SpotPriceHistory = [] }) =>
        SpotPriceHistory.map(({ SpotPrice }) => Number(SpotPrice)),
      );
      // The highest price of any type and zone, since the spending cap relies on it.
      return prices.length > 0 ? { pricePerHour: Math.max(...prices) } : {};
    },

    doctor: (site, type): Promise<Finding[]> =>
      Promise.all([
        finding(`the image ${site.image} exists`, 'Set the option image to an AMI of this region.', () =>
          findImage(site),
        ),
        finding(
          `${type.name} may be launched`,
          'Check the options, and allow ec2:RunInstances and ec2:CreateTags.',
          () => dryRunLaunch(site, type),
        ),
        checkSshRules(() => admitsSsh(site)),
      ]),

    close: () =>
      void connection?.then(
        (ec2) => ec2.destroy(),
        () => {},
      ),
  };
}

function launchError(error: unknown, vcpus: number): unknown {
  if (!(error instanceof Ec2Error)) return error;
  const { code, status, message } = error;
  // Waiting cannot help a launch that is larger than the whole quota.
  const isOverLimit = vcpus > Number(/vCPU limit of (\d+)/.exec(message)?.[1]);
  if (NO_CAPACITY.test(code) || isOverLimit) return new NoCapacityError(message);
  if (QUOTA.test(code)) return new QuotaError(message);
  return status < 500 && !UNCLEAR.test(code) ? new RefusedError(message) : error;
}

/**
 * By default the root volume has the image's size, plus room for the inputs and as much output. It is always deleted
 * with the instance: some images keep it, and it is then billed until someone deletes it.
 */
function blockDevices(
  { RootDeviceName: DeviceName, BlockDeviceMappings: own = [] }: Aws.Image,
  { site, inputGib }: Launch<Ec2Site>,
  given: Aws.BlockDeviceMapping[] = [],
): Aws.BlockDeviceMapping[] {
  const [root, ownRoot] = [given, own].map((disks) => disks.find((disk) => disk.DeviceName === DeviceName));
  const [baseGib, extraGib] = [root?.Ebs?.VolumeSize ?? ownRoot?.Ebs?.VolumeSize, Math.floor(2 * inputGib)];
  const VolumeSize = site.diskGib ?? (extraGib ? (baseGib ?? DEFAULT_DISK_GIB) + extraGib : baseGib);
  const Ebs = { ...root?.Ebs, VolumeSize, DeleteOnTermination: true };
  return [{ DeviceName, Ebs }, ...given.filter((disk) => disk !== root)];
}

class Ec2Error extends Error {
  override readonly name = 'Ec2Error';

  constructor(
    readonly code: string,
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** The SDK's errors carry the response, and through it the signed request. */
function sanitizeError(error: unknown): Error {
  const { name, $metadata, $fault } = error as Aws.EC2ServiceException;
  if (!$fault || !$metadata.httpStatusCode) return new Error(`EC2: ${errorMessage(error) || name}`);
  const message = `EC2: ${name}: ${errorMessage(error)}`;
  return THROTTLED.test(name) ? new ThrottledError(message) : new Ec2Error(name, $metadata.httpStatusCode, message);
}

function toMachineType({ InstanceType, VCpuInfo, MemoryInfo, GpuInfo }: Aws.InstanceTypeInfo): MachineType {
  return {
    id: InstanceType!,
    name: InstanceType!,
    vcpus: VCpuInfo!.DefaultVCpus!,
    memoryGib: MemoryInfo!.SizeInMiB! / 1024,
    gpus: (GpuInfo?.Gpus ?? []).reduce((sum, { Count = 0 }) => sum + Count, 0),
  };
}

function toInstance(instance: Aws.Instance): Instance {
  return {
    id: instance.InstanceId!,
    token: instance.Tags?.find(({ Key }) => Key === TOKEN_TAG)?.Value ?? '',
    state: STATES[instance.State?.Name ?? 'pending'] ?? 'running',
    reason: instance.StateReason?.Message || instance.State?.Name,
    publicAddress: instance.PublicIpAddress,
    privateAddress: instance.PrivateIpAddress ?? instance.Ipv6Address,
  };
}
