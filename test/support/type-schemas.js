import ts from 'typescript';

const { TypeFlags, SymbolFlags } = ts;

/** The JSON Schema of each property of an exported interface. Where one property's type uses another's, it refers to it. */
export function schemasOfInterface(file, name) {
  const { config } = ts.readConfigFile('tsconfig.json', ts.sys.readFile);
  const program = ts.createProgram(
    [file],
    ts.convertCompilerOptionsFromJson(config.compilerOptions, process.cwd()).options,
  );
  const checker = program.getTypeChecker();
  const exported = checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file)));
  const members = checker.getDeclaredTypeOfSymbol(exported.find((symbol) => symbol.name === name)).getProperties();
  const names = new Map(members.map((member) => [checker.getTypeOfSymbol(member), member.name]));

  const use = (type) => (names.has(type) ? { $ref: `#/components/schemas/${names.get(type)}` } : define(type));

  function define(type) {
    if (type.flags & (TypeFlags.Any | TypeFlags.Unknown)) return {};
    if (type.isLiteral()) return { const: type.value };
    if (type.flags & TypeFlags.StringLike) return { type: 'string' };
    if (type.flags & TypeFlags.Number) return { type: 'number' };
    if (type.flags & TypeFlags.BooleanLike) return { type: 'boolean' };
    if (type.flags & TypeFlags.Null) return { type: 'null' };
    if (type.isUnion()) return defineUnion(type.types.filter(({ flags }) => !(flags & TypeFlags.Undefined)));
    if (checker.isArrayLikeType(type)) return { type: 'array', items: use(type.getNumberIndexType()) };
    if (type.getStringIndexType()) return { type: 'object', additionalProperties: use(type.getStringIndexType()) };
    const properties = type.getProperties();
    return {
      type: 'object',
      properties: Object.fromEntries(properties.map((property) => [property.name, defineProperty(property)])),
      required: properties.filter(isRequired).map((property) => property.name),
    };
  }

  function defineUnion(types) {
    if (types.every((type) => type.isStringLiteral())) return { enum: types.map(({ value }) => value).sort() };
    const options = [...new Set(types.map((type) => JSON.stringify(use(type))))].sort().map((text) => JSON.parse(text));
    return options.length === 1 ? options[0] : { anyOf: options };
  }

  function defineProperty(property) {
    const description = ts.displayPartsToString(property.getDocumentationComment(checker)) || undefined;
    return { description, ...use(checker.getTypeOfSymbol(property)) };
  }

  // JSON leaves out a property whose value is undefined.
  function isRequired(property) {
    const { types = [] } = checker.getTypeOfSymbol(property);
    return !(property.flags & SymbolFlags.Optional) && !types.some(({ flags }) => flags & TypeFlags.Undefined);
  }

  return Object.fromEntries([...names].map(([type, key]) => [key, define(type)]));
}
