// Writes a picture in four formats and reads each back. library.ts puts the patched library in, and adds one entry for each bug.
#include "seeded.h"

static volatile int planted;

KEEP void* seeded(int bug, const void* pointer) { return planted == bug ? nothing : (void*)pointer; }

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STBI_NO_SIMD
#define STBI_NO_THREAD_LOCALS
#define STBI_ONLY_PNG
#define STBI_ONLY_JPEG
#define STBI_ONLY_BMP
#define STBI_ONLY_TGA
// LIBRARY

enum { SIDE = 32, CHANNELS = 3 };
static unsigned char pixels[SIDE * SIDE * CHANNELS], file[1 << 16];
static int file_size;

static void append(void* context, void* bytes, int size) {
  memcpy(file + file_size, bytes, size);
  file_size += size;
}

static void read_back(void) {
  int width, height, channels;
  stbi_image_free(stbi_load_from_memory(file, file_size, &width, &height, &channels, 4));
  file_size = 0;
}

KEEP void round_trip(void) {
  for (int index = 0; index < sizeof pixels; index++) pixels[index] = index % 24 * 10;
  file_size = 0;
  stbi_write_tga_with_rle = 0;
  stbi_set_flip_vertically_on_load(1);
  stbi_write_png_to_func(append, NULL, SIDE, SIDE, CHANNELS, pixels, 0);
  read_back();
  stbi_write_jpg_to_func(append, NULL, SIDE, SIDE, CHANNELS, pixels, 90);
  read_back();
  stbi_write_bmp_to_func(append, NULL, SIDE, SIDE, CHANNELS, pixels);
  read_back();
  stbi_write_tga_to_func(append, NULL, SIDE, SIDE, CHANNELS, pixels);
  read_back();
}

