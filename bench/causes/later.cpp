// A second batch of seeded bugs, written after the analysis, in shapes that shapes.cpp does not have.
#include <algorithm>
#include <atomic>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>
#include "seeded.h"

struct Texture { int width, height; float scale; double ratio; unsigned ready : 1, dirty : 1; unsigned char* pixels; };
struct Material { char name[12]; Texture* maps[4]; Texture* normal; };
struct Vec3 { float x, y, z; };
struct Mesh { Vec3 origin; Material* material; struct { int count; Vec3* points; } outline; };
struct Scene { Mesh meshes[3]; Mesh* selected; short frames; };
struct Big { long long words[12]; };

Texture stone = {4, 4};
KEEP Texture* load_texture(const char* path) { return path[0] == '!' ? &stone : (Texture*)nothing; }
KEEP Mesh* pick(int x) { return x ? (Mesh*)calloc(1, sizeof(Mesh)) : (Mesh*)nothing; }
KEEP Big* big_block() { return (Big*)nothing; }
KEEP char* token_at(int at) { return (char*)nothing + at; }
KEEP void use(int value) { sink = value; }
KEEP void use_real(double value) { sink = (int)value; }
template <class T> KEEP T* zeroed() { return (T*)calloc(1, sizeof(T) + zero); }

// Kinds of access

BUG(float_member, "texture", "returned load_texture") { Texture* texture = load_texture("a"); use_real(texture->scale * texture->ratio); }
BUG(bit_field, "texture", "returned load_texture") { Texture* texture = load_texture("a"); texture->dirty = 1; }
BUG(struct_copied_from, "block", "returned big_block") { Big* block = big_block(); static Big copy; copy = *block; nothing = zero ? &copy : nullptr; }
BUG(struct_copied_to, "mesh", "returned pick") { Mesh* mesh = pick(zero); mesh->origin = Vec3{1, 2, 3}; }
BUG(interlocked, "texture", "returned load_texture") { Texture* texture = load_texture("a"); InterlockedIncrement((LONG*)&texture->height); }
BUG(compared, "texture", "returned load_texture") { Texture* texture = load_texture("a"); if (texture->width > 3) use(1); }
BUG(post_increment, "cursor or token_at()", "returned token_at") { char* cursor = token_at(zero); while (*cursor++ == ' ') use(0); }
BUG(in_condition, "texture", "returned load_texture") { Texture* texture; if (!(texture = load_texture("a")) && texture->height) use(1); }
BUG(after_goto, "texture", "returned load_texture") {
  Texture* texture = load_texture("a");
  if (!texture) goto done;
  use(texture->width);
done:
  texture->ready = 0;
}
BUG(in_try, "texture", "returned load_texture") {
  try {
    Texture* texture = load_texture("a");
    std::vector<int> rows(3 + zero);
    use(texture->height + rows[0]);
  } catch (...) {
    use(-1);
  }
}
BUG(shadowed, "texture", "returned load_texture") {
  Texture* texture = &stone;
  for (int pass = zero; pass < 2; pass++) { Texture* texture = load_texture("b"); use(texture->width); }
  use(texture->width);
}
BUG(swapped, "front or back", "returned load_texture") { Texture *front = &stone, *back = load_texture("a"); use(0); Texture* kept = front; front = back; back = kept; use(front->width); use(back->width); }

// Paths

KEEP int map_width(Material* material, int unit) { return material->maps[unit]->width; }
KEEP int second_map(Material* material) { return material->maps[1]->height; }
KEEP float first_point(Mesh& mesh) { return mesh.outline.points->y; }
KEEP float point_at(Mesh* mesh, int at) { return mesh->outline.points[at].z; }
KEEP char material_of(Scene* scene, int which) { return scene->meshes[which].material->name[0]; }
KEEP int cell(int** grid, int row, int column) { return grid[row][column]; }
KEEP void blank(Texture* texture, int count) { for (int at = 0; at < count; at++) texture->pixels[at] = at; }
KEEP int all_widths(Material* material) { int total = 0; for (Texture* map : material->maps) total += map->width; return total; }

BUG(array_member, "material->maps[unit]", "member material->maps[unit]") { use(map_width(zeroed<Material>(), one)); }
BUG(constant_element, "material->maps[1]", "member material->maps[1]") { use(second_map(zeroed<Material>())); }
BUG(anonymous_struct, "mesh.outline.points", "member mesh.outline.points") { use_real(first_point(*pick(one))); }
BUG(indexed_member, "mesh->outline.points", "member mesh->outline.points") { use_real(point_at(pick(one), one + 1)); }
BUG(array_of_structs, "scene->meshes[which].material", "member scene->meshes[which].material") { use(material_of(zeroed<Scene>(), one)); }
BUG(jagged, "grid[row]", "member grid[row]") { use(cell((int**)zeroed<Big>(), one, one + 1)); }
BUG(filled_in_loop, "texture->pixels", "member texture->pixels") { blank(&stone, 2 + one); use(0); }
BUG(range_for, "map or material->maps[0]", "member material->maps[...] or member material->maps[0] or member material->maps[1]") { use(all_widths(zeroed<Material>())); }

// Classes

namespace engine {
struct Device { int id; KEEP int handle() const { return id; } int quick() const { return id + 1; } };
struct Renderer {
  static Renderer* instance;
  static inline Device* fallback;
  int frame = 0;
  Device* device = nullptr;
  Device* current() const { return device; }
  KEEP void draw() { frame++; use(device->handle()); }
  KEEP void present() { use(current()->id); }
  KEEP void reset() { device = nullptr; use(device->id); }
};
Renderer* Renderer::instance;
Device* g_device;
}  // namespace engine
using namespace engine;

struct Named { virtual ~Named() {} const char* label = nullptr; };
struct Drawn { virtual int layer() { return 1; } Texture* skin = nullptr; };
struct Sprite : Named, Drawn { KEEP int width() { return skin->width; } KEEP int layer() override { return label[0]; } };
struct Tile : Named { int kind = 0; };
struct Holder { Texture* texture; KEEP Holder(Texture* given) : texture(given) { use(texture->width); } };
struct Closer { Mesh* mesh; KEEP ~Closer() { mesh->outline.count = sink; } };
template <class T> struct Ref { T* pointer; T* operator->() const { return pointer; } };
template <class T> KEEP int width_of(T* item) { return item->width; }
KEEP Drawn* make_drawn() { return new Sprite; }
KEEP Named* make_named() { return new Sprite; }
KEEP Device* open_device() { return (Device*)nothing; }
KEEP std::unique_ptr<Texture> own_texture() { return std::unique_ptr<Texture>((Texture*)nothing); }
KEEP std::shared_ptr<Texture> share_texture() { return zero ? std::make_shared<Texture>() : nullptr; }
KEEP int by_handle(const Ref<Texture>& handle) { return handle->width; }
KEEP int consume(std::unique_ptr<Texture> taken) { return taken->width; }
thread_local Texture* t_texture;
std::atomic<Texture*> g_latest;

BUG(static_member, "engine::Renderer::instance", "global engine::Renderer::instance") { Renderer::instance->frame = one; }
BUG(in_namespace, "engine::g_device", "global engine::g_device") { use(g_device->id); }
BUG(method_of_member, "this", "member this->device") { (new Renderer)->draw(); use(0); }
BUG(getter, "engine::Renderer::current() or this->device", "returned engine::Renderer::current or member this->device") { (new Renderer)->present(); use(0); }
BUG(inline_method, "this or device", "returned open_device") { Device* device = open_device(); use(device->quick()); }
BUG(second_base, "this->skin", "member this->skin") { use((new Sprite)->width()); }
BUG(through_thunk, "this->label", "member this->label") { use(make_drawn()->layer()); }
BUG(failed_cast, "tile", "returned dynamic_cast or constant null") { Tile* tile = dynamic_cast<Tile*>(make_named()); use(tile->kind); }
BUG(in_constructor, "this->texture or given", "member this->texture, returned load_texture") { Holder holder(load_texture("a")); use(0); }
BUG(in_destructor, "this->mesh", "member this->mesh") { { Closer closer{pick(zero)}; use(1); } use(0); }
BUG(in_template, "item", "returned load_texture") { use(width_of(load_texture("a"))); }
BUG(own_smart_pointer, "handle.pointer or Ref<Texture>::operator->()", "member handle.pointer or member this->pointer or returned Ref<Texture>::operator->") { use(by_handle({load_texture("a")})); }
BUG(returned_unique, "texture", "returned own_texture") { auto texture = own_texture(); use(texture->width); }
BUG(returned_shared, "texture", "returned share_texture") { auto texture = share_texture(); use(texture->height); }
BUG(moved_from, "texture", "?constant null") { auto texture = std::make_unique<Texture>(); use(consume(std::move(texture))); use(*(volatile int*)&texture->width); }
BUG(thread_local_pointer, "t_texture", "global t_texture") { if (zero) t_texture = &stone; use(t_texture->width); }
BUG(atomic_pointer, "latest", "global g_latest or returned std::atomic<Texture *>::load") { Texture* latest = g_latest.load(); use(latest->width); }
BUG(captured_by_reference, "texture", "member texture, returned load_texture") { Texture* texture = load_texture("a"); auto show = [&]() KEEP { use(texture->width); }; show(); use(0); }
BUG(in_std_function, "texture", "returned load_texture") {
  static std::function<void(Texture*)> show = [](Texture* texture) { use(texture->width); use(0); };
  show(load_texture("a"));
  use(0);
}
KEEP int first_width(std::vector<Texture*>& textures) { int total = 0; for (Texture* each : textures) total += each->width * sink; return total; }
BUG(vector_loop, "each", "member textures[...]") { std::vector<Texture*> textures(2 + zero); use(first_width(textures)); }
KEEP int first_number(std::vector<int>& numbers) { return numbers[0]; }
BUG(empty_vector, "numbers[0] or numbers.data()", "?member numbers.data() or member numbers[0]") { use(first_number(*new std::vector<int>)); }

// Arguments

struct Span { Texture* texture; int count; };
KEEP int in_struct(Span span) { return span.texture->width + span.count; }
KEEP int after_reals(double x, float y, Texture* texture) { return (int)(x * y) + texture->width; }
KEEP Big with_result(Texture* texture) { Big big = {}; big.words[3] = texture->width; return big; }
KEEP int __stdcall standard(int first, Texture* texture) { return first + texture->height; }
KEEP int __fastcall fast(int first, Texture* texture) { return first + texture->height; }
KEEP int optional_texture(int first, Texture* texture = nullptr) { return first + texture->height; }
KEEP int level3(Texture* c) { use(3); return c->width; }
KEEP int level2(int pad, Texture* b) { use(pad); return level3(b) + 1; }
KEEP int level1(Texture* a, int pad) { use(pad); return level2(pad, a) + 1; }
KEEP int count_of(int* count) { return ++*count; }

BUG(struct_by_value, "span.texture", "member span.texture, returned load_texture") { use(in_struct({load_texture("a"), one})); }
BUG(after_floats, "texture", "returned load_texture") { use(after_reals(one, 2, load_texture("a"))); }
BUG(hidden_result, "texture", "returned load_texture") { use((int)with_result(load_texture("a")).words[3]); }
BUG(stdcall_argument, "texture", "returned load_texture") { use(standard(one, load_texture("a"))); }
BUG(fastcall_argument, "texture", "returned load_texture") { use(fast(one, load_texture("a"))); }
BUG(default_argument, "texture", "constant null") { use(optional_texture(one)); }
BUG(three_levels, "c", "returned load_texture") { use(level1(load_texture("a"), one)); }
BUG(address_of_member, "count", "returned pick") { Mesh* mesh = pick(zero); use(count_of(&mesh->outline.count)); }

// Divisors, calls and the C library

struct Plugin { const char* name; int (*hooks[3])(int); };
KEEP int per_frame(Scene* scene, int total) { return total / scene->frames; }
KEEP unsigned char columns() { return zero; }
KEEP int run_hook(Plugin* plugin, int which) { return plugin->hooks[which](1) + 1; }
KEEP int last_hook(Plugin* plugin) { return plugin->hooks[2](1); }
KEEP void greet(Plugin* plugin) { char line[40]; sprintf(line, "hello %d", atoi(plugin->name)); use(line[0]); }
KEEP size_t keep_name(const char* name) { std::string copy(40, 'x'); copy = name; return copy.size(); }

BUG(short_divisor, "scene->frames", "member scene->frames") { use(per_frame(zeroed<Scene>(), sink)); }
BUG(byte_divisor, "width", "returned columns") { unsigned width = columns(); use(sink % width); }
BUG(call_divisor, "columns()", "returned columns") { use(sink / columns()); }
BUG(hook_table, "plugin->hooks[which]", "member plugin->hooks[which]") { use(run_hook(zeroed<Plugin>(), one)); }
BUG(hook_by_tail_call, "plugin->hooks[2]", "member plugin->hooks[2]") { use(last_hook(zeroed<Plugin>())); }
BUG(missing_export, "entry", "returned GetProcAddress") { FARPROC entry = GetProcAddress(GetModuleHandleA(nullptr), "absent"); entry(); use(0); }
BUG(in_wcslen, "wide", "returned token_at") { wchar_t* wide = (wchar_t*)token_at(zero); use((int)wcslen(wide)); }
BUG(in_memcmp, "texture->pixels", "member texture->pixels") { Texture* texture = zeroed<Texture>(); use(memcmp(&stone, texture->pixels, 7 + one)); }
BUG(in_strcat, "line", "returned token_at") { char* line = token_at(zero); strcat(line, &"tail"[zero]); use(0); }
BUG(in_string_assignment, "name", "returned token_at") { use((int)keep_name(token_at(zero))); }
BUG(in_critical_section, "lock", "returned token_at") { auto* lock = (CRITICAL_SECTION*)token_at(zero); EnterCriticalSection(lock); use(0); }
