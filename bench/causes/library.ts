// Bugs planted in stb_image and stb_image_write, a real C library. It is fetched and patched when the benchmark runs.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../../test/support/product';
import { bugOf } from './seeds';

const PACKAGE = 'libstb-dev';
const HEADERS = ['stb_image.h', 'stb_image_write.h'];

/**
 * A `parameter` is replaced by null when its function starts, and a `local` where it is first given a value, both by a call of
 * `seeded`. A `member` is cleared when the function starts. The last two columns are the answers, as in seeded.h.
 */
const PLANTS = [
  ['parameter', 'stbi__convert_format', 'data', 'src', 'returned seeded'],
  ['parameter', 'stbi__vertical_flip', 'image', 'row0', 'returned seeded'],
  ['parameter', 'stbi__build_huffman', 'count', 'count', 'returned seeded'],
  ['parameter', 'stbi__jpeg_decode_block', 'hdc', 'h or hdc', 'returned seeded'],
  ['parameter', 'stbi__jpeg_decode_block', 'dequant', 'dequant', 'returned seeded'],
  ['parameter', 'stbi__zbuild_huffman', 'sizelist', 'sizelist', 'returned seeded'],
  ['parameter', 'stbi__YCbCr_to_RGB_row', 'pcb', 'pcb', 'returned seeded'],
  ['parameter', 'stbi__idct_block', 'out', 'o or out', 'returned seeded'],
  ['parameter', 'stbi__bmp_parse_header', 'info', 'info', 'returned seeded'],
  ['parameter', 'stbi__getn', 'buffer', 'buffer', 'returned seeded'],
  ['parameter', 'stbi__create_png_image_raw', 'raw', 'raw', 'returned seeded'],
  ['parameter', 'stbi__tga_load', 'x', 'x', 'returned seeded'],
  ['parameter', 'stbiw__crc32', 'buffer', 'buffer', 'returned seeded'],
  ['parameter', 'stbiw__encode_png_line', 'line_buffer', 'line_buffer', 'returned seeded'],
  ['parameter', 'stbiw__jpg_processDU', 'fdtbl', 'fdtbl', 'returned seeded'],
  ['parameter', 'stbiw__zlib_countm', 'b', 'b', 'returned seeded'],
  ['parameter', 'stbiw__write_pixel', 'd', 'd', 'returned seeded'],
  ['local', 'stbi__parse_png_file', 's', 's', 'returned seeded'],
  ['local', 'stbi__parse_huffman_block', 'zout', 'zout', 'returned seeded'],
  ['local', 'stbi__process_frame_header', 's', 's', 'returned seeded'],
  ['local', 'load_jpeg_image', 'out', 'out', 'returned seeded'],
  ['local', 'stbi__convert_format', 'dest', 'dest', 'returned seeded'],
  ['member', 'stbi__parse_entropy_coded_data', 'z->idct_block_kernel', 'z->idct_block_kernel', 'member z->idct_block_kernel'],
  ['member', 'stbi__decode_jpeg_header', 'z->s', 's or j->s', 'member j->s or member z->s'],
  ['member', 'stbi__parse_zlib_header', 'a->zbuffer', 'z->zbuffer or a->zbuffer', 'member z->zbuffer or member a->zbuffer'],
  ['member', 'stbi__check_png_header', 's->img_buffer', 's->img_buffer', 'member s->img_buffer'],
  ['member', 'stbi_write_jpg_core', 's->func', 's->func', 'member s->func'],
];

function fetchHeaders(folder) {
  const headers = join(folder, 'usr', 'include', 'stb');
  if (existsSync(headers)) return headers;
  mkdirSync(folder, { recursive: true });
  const run = (program, args) => execFileSync(program, args, { cwd: folder, stdio: 'pipe', timeout: 120_000 });
  run('apt-get', ['download', PACKAGE]);
  run('dpkg', ['--extract', readdirSync(folder).find((name) => name.endsWith('.deb')), '.']);
  return headers;
}

/** Adds no line, so that the reports' line numbers are the library's. */
function plant(text, [kind, owner, target], number) {
  const definition = new RegExp(`^\\w[^\\n;(]*\\b${owner}\\([^;{]*\\)\\s*\\{`, 'm').exec(text);
  if (!definition) throw new Error(`This version of ${PACKAGE} has no function ${owner}.`);
  let at = definition.index + definition[0].length;
  if (kind === 'local') at = text.indexOf(';', text.indexOf(`*${target} = `, at)) + 1;
  const statement = kind === 'member' ? `if (planted == ${number}) ${target} = NULL;` : `${target} = seeded(${number}, ${target});`;
  return `${text.slice(0, at)} ${statement}${text.slice(at)}`;
}

export function plantedLibrary() {
  const folder = join(root, 'build', 'causes', 'library');
  const headers = fetchHeaders(folder);
  const original = HEADERS.map((name) => `#line 1 "${name}"\n${readFileSync(join(headers, name), 'utf8')}`).join('\n');
  const library = PLANTS.reduce((text, each, index) => plant(text, each, index + 1), original);
  const bugs = PLANTS.map(([, owner, target, value, origin]) => bugOf(`${owner}_${target}`.replace(/\W+/g, '_'), value, origin));
  const entries = bugs.map(({ name }, index) => `BUG(${name}, "", "") { planted = ${index + 1}; round_trip(); }`);
  const source = join(folder, 'library.c');
  writeFileSync(source, readFileSync(join(__dirname, 'library.c'), 'utf8').replace('// LIBRARY', () => library) + entries.join('\n'));
  return { source, bugs, options: { flags: [`-I${__dirname}`, '-w'] } };
}
