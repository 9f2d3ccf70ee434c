package odb

import (
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs/internal/gittest"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/klauspost/compress/zlib"
	"pgregory.net/rapid"
)

func deflate(data []byte) []byte {
	var out bytes.Buffer
	z := deflaters.Get().(*zlib.Writer)
	defer deflaters.Put(z)
	z.Reset(&out)
	gittest.Must(z.Write(data))
	z.Close()
	return out.Bytes()
}

// testPack can hold deltas that git accepts, but would not make.
type testPack struct{ entries [][]byte }

func (p *testPack) add(kind object.Kind, data []byte) object.ID {
	p.entries = append(p.entries, append(entryHeader(byte(kind), len(data)), deflate(data)...))
	return object.Sum(kind, data)
}

func (p *testPack) addDelta(base object.ID, from, to int, instructions []byte) {
	delta := append(binary.AppendUvarint(binary.AppendUvarint(nil, uint64(from)), uint64(to)), instructions...)
	p.entries = append(p.entries, slices.Concat(entryHeader(idDelta, len(delta)), base[:], deflate(delta)))
}

func (p *testPack) bytes() []byte {
	data := append(binary.BigEndian.AppendUint32([]byte(packMagic), uint32(len(p.entries))), slices.Concat(p.entries...)...)
	checksum := sha1.Sum(data)
	return append(data, checksum[:]...)
}

// copyInstruction spells out bytes that are zero, which git leaves out.
func copyInstruction(offset, size int) []byte {
	return append(binary.LittleEndian.AppendUint32([]byte{0xff}, uint32(offset)), byte(size), byte(size>>8), byte(size>>16))
}

func TestDeltasBuildWhatGitBuilds(t *testing.T) {
	t.Parallel()
	git := gittest.Init(t, t.TempDir())
	d := open(t, git, 1<<20)
	rapid.Check(t, func(t *rapid.T) {
		var p testPack
		base := bytes.Repeat(rapid.SliceOfN(rapid.Byte(), 7, 7).Draw(t, "base"), 10_000)
		ids := []object.ID{p.add(object.KindBlob, base)}
		for link := range rapid.IntRange(1, 4).Draw(t, "chain") {
			result, instructions := []byte{byte(link), 'x'}, []byte{2, byte(link), 'x'}
			for _, step := range rapid.SliceOfN(rapid.IntRange(0, 2), 0, 5).Draw(t, "steps") {
				switch offset := rapid.IntRange(0, len(base)-1).Draw(t, "offset"); {
				case step == 0 && len(base) >= 1<<16: // no offset and no size mean the first 64 KiB
					result, instructions = append(result, base[:1<<16]...), append(instructions, 0x80)
				case step == 1:
					added := rapid.SliceOfN(rapid.Byte(), 1, 127).Draw(t, "added")
					result, instructions = append(result, added...), append(append(instructions, byte(len(added))), added...)
				default:
					size := rapid.IntRange(1, len(base)-offset).Draw(t, "size")
					result, instructions = append(result, base[offset:][:size]...), append(instructions, copyInstruction(offset, size)...)
				}
			}
			p.addDelta(ids[link], len(base), len(result), instructions)
			base, ids = result, append(ids, object.Sum(object.KindBlob, result))
		}
		p.entries = rapid.Permutation(p.entries).Draw(t, "order")
		git.Git(t, string(p.bytes()), "index-pack", "--stdin")
		for _, id := range slices.Backward(ids) {
			checkObject(t, d, id)
		}
	})
}

func TestOnlyBlobsMayBeLargeDeltas(t *testing.T) {
	t.Parallel()
	git := gittest.Init(t, t.TempDir())
	const part, times = 1 << 20, MaxStructure>>20 + 1
	large := make([]byte, part*times)
	var p testPack
	var ids []object.ID
	for _, kind := range []object.Kind{object.KindBlob, object.KindTree} {
		p.addDelta(p.add(kind, large[:part]), part, len(large), bytes.Repeat(copyInstruction(0, part), times))
		id := object.ID(sha1.Sum(append(object.Header(kind, int64(len(large))), large...)))
		p.addDelta(id, len(large), 1, copyInstruction(0, 1))
		ids = append(ids, id, object.Sum(kind, large[:1]))
	}
	git.Git(t, string(p.bytes()), "index-pack", "--stdin")
	d := open(t, git, 0)
	checkObject(t, d, ids[1])
	for _, tree := range ids[2:] {
		if _, _, err := d.Read(tree); fault.KindOf(err) != fault.Limit || !strings.Contains(err.Error(), "one tree that expands to 33 MiB") {
			t.Errorf("got %v", err)
		}
	}
}

func TestGitReadsWrittenPacks(t *testing.T) {
	t.Parallel()
	git := gittest.Init(t, t.TempDir())
	sizes := []int{0, 1, 15, 16, 2047, 2048, 1 << 18}
	blobs := map[object.ID][]byte{}
	for _, size := range sizes {
		blobs[object.Sum(object.KindBlob, make([]byte, size))] = make([]byte, size)
	}
	var pack strings.Builder
	read := func(id object.ID) (object.Kind, []byte, error) { return object.KindBlob, blobs[id], nil }
	gittest.Must(0, WritePack(&pack, slices.Collect(maps.Keys(blobs)), read))
	git.Git(t, pack.String(), "index-pack", "--stdin", "--strict")
	for id := range blobs {
		checkObject(t, open(t, git, 0), id)
	}
}

// FuzzPack reads a damaged pack through the index of the sound one, as after a fault of the disk.
func FuzzPack(f *testing.F) {
	git := gittest.Init(f, f.TempDir())
	git.Grow(f, 8)
	sound := git.Git(f, "", "pack-objects", "--all", "--stdout", "--delta-base-offset", "--compression=0")
	git.Git(f, sound, "index-pack", "--stdin")
	index, path := open(f, git, 0).Packs()[0].index, filepath.Join(f.TempDir(), "pack")
	f.Add([]byte(sound))
	f.Add([]byte(sound[:len(sound)/2]))
	f.Fuzz(func(t *testing.T, data []byte) {
		gittest.Must(0, os.WriteFile(path, data, 0o600))
		p := &Pack{file: gittest.Must(os.Open(path)), index: index, cache: NewCache(1 << 20)}
		defer p.file.Close()
		for id := range p.IDs() {
			offset, _ := index.offsetOf(id)
			kind, size, statErr := p.stat(offset)
			if readKind, content, err := p.read(offset); err == nil && (statErr != nil || readKind != kind || int64(len(content)) != size) {
				t.Fatalf("%s reads as a %s of %d bytes, and stats as a %s of %d: %v", id, readKind, len(content), kind, size, statErr)
			}
		}
	})
}
