/// Keeps up with a stream of frames: it looks again where things last were, and scans the rest a part at a time
/// (docs/specifications/finder.md, "Following").
struct Tracker {
    /// Of the trunk, shared between tiles and closer looks.
    private static let callsAFrame = 3
    /// The looks of a frame that tracks may not take, so that a crowded scene still lets things enter.
    private static let newPlaces = 2
    private static let inViewAbove = 0.25
    private static let inTileAbove = 0.8
    private static let wholeAbove = 0.98
    /// Times a box's longer side.
    private static let longestJump = 3.0

    let frame: Corners
    /// Of the latest frame. Best first, with at least one for each sought object.
    private(set) var hits: [Hit]
    private let finder: Finder
    private let tiling: Tiling
    private var motion: CameraMotion
    private var stillness: Stillness
    private var tilesInTurn: [Int]
    private var tracks: [Track]

    /// Starts with a full search of `first`. Every later frame must be of its size.
    init(finder: Finder, first: Photo) throws {
        self.finder = finder
        tiling = finder.tiling(of: first)
        frame = first.frame
        motion = CameraMotion(first: first)
        stillness = Stillness(first: first, tiles: tiling.regions.count)
        tilesInTurn = Array(tiling.regions.indices)
        let heatMap = try finder.scan(tilesInTurn, of: tiling, in: first)
        hits = try finder.verify(heatMap, in: first)
        tracks = hits.filter { $0.odds >= Track.keptFrom }.map {
            Track($0, heat: heatMap.heat(at: $0.box), earlierOdds: [$0.odds, $0.odds])
        }
    }

    mutating func advance(to photo: Photo) throws {
        if stillness.rests(at: photo) { return }
        moveTracks(by: motion.shift(to: photo))
        let lookCalls = tracks.count + Tracker.newPlaces <= FinderGraphs.quarters ? 1 : 2
        let tiles = nextTiles(Tracker.callsAFrame - lookCalls)
        let heatMap = try finder.scan(tiles, of: tiling, in: photo)
        let candidates = heatMap.candidates()
        noteScan(of: tiles.map { tiling.regions[$0] }, heatMap: heatMap, candidates: candidates)

        let looks = lookCalls * FinderGraphs.quarters
        let untracked = Candidate.placesToLook(candidates.filter { !isTracked($0) }, looksACall: finder.looksACall)
        let newPlaces = Array(untracked.prefix(max(looks - tracks.count, Tracker.newPlaces)))
        let urgency = tracks.map { $0.framesUnseen + ($0.isUndecided ? 2 : 0) }
        let due = Array(tracks.indices.sorted { urgency[$0] > urgency[$1] }.prefix(looks - newPlaces.count))
        try look(atTracks: due, and: newPlaces, in: photo, heatMap: heatMap)

        dropTracks()
        let tracked = Set(tracks.map(\.label))
        let guesses = candidates.filter(\.isBest).map(finder.unseen).filter { !tracked.contains($0.label) }
        hits = Hit.distinct(tracks.map(\.hit) + guesses)
    }

    private mutating func moveTracks(by shift: Offset) {
        tracks = tracks.compactMap { [frame] track in
            var moved = track
            moved.move(by: shift)
            guard moved.box.share(inside: frame) > Tracker.inViewAbove else { return nil }
            moved.box = moved.box.clipped(to: frame)
            return moved
        }
    }

    /// The tiles that have waited longest, after one in which a thing has just gone missing.
    private mutating func nextTiles(_ count: Int) -> [Int] {
        let missing = tracks.filter(\.isMissing).prefix(1).map { Tracker.tile(round: $0.box, among: tiling.regions) }
        let chosen = Array((missing + tilesInTurn.filter { !missing.contains($0) }).prefix(count))
        tilesInTurn = tilesInTurn.filter { !chosen.contains($0) } + chosen
        return chosen
    }

    private mutating func noteScan(of regions: [Corners], heatMap: HeatMap, candidates: [Candidate]) {
        let strong = candidates.filter { $0.heat >= HeatMap.strongHeat }.map(finder.unseen)
        for (index, track) in tracks.enumerated() {
            let share = regions.map { track.box.share(inside: $0) }.max() ?? 0
            guard share > Tracker.inTileAbove else { continue }
            let own = share > Tracker.wholeAbove ? strong.filter(track.hit.isOne) : []
            let box = own.map(\.box).max { $0.overlap(track.box) < $1.overlap(track.box) }
            tracks[index].noteScan(heat: heatMap.heat(at: track.box), box: box)
        }
    }

    private func isTracked(_ candidate: Candidate) -> Bool {
        let hit = finder.unseen(candidate)
        return tracks.contains { track in
            track.box.overlap(hit.box) > Candidate.sameCropAbove || (hit.isOne(with: track.hit) && !track.isMissing)
        }
    }

    private mutating func look(atTracks due: [Int], and newPlaces: [Corners], in photo: Photo, heatMap: HeatMap) throws
    {
        let heats = due.map { tracks[$0].heat } + newPlaces.map(heatMap.heat)
        let looks = try finder.look(at: due.map { tracks[$0].box } + newPlaces, in: photo)
        let seen = zip(looks, heats).map(finder.hits)
        for (index, own) in zip(due, seen) {
            let label = tracks[index].label
            tracks[index].noteLook(own.first { $0.label == label })
        }
        let promising = zip(seen, heats).flatMap { own, heat in
            own.filter { $0.odds >= Track.keptFrom }.map { (hit: $0, heat: heat) }
        }
        for (hit, heat) in promising.sorted(by: { $0.hit.odds > $1.hit.odds }) { takeIn(hit, heat: heat) }
    }

    /// A hit is a known thing, or one that was missed because it has moved, or else a new one.
    private mutating func takeIn(_ hit: Hit, heat: Vector) {
        if tracks.contains(where: { hit.isOne(with: $0.hit) && !$0.isMissed }) { return }
        let missed = tracks.indices.filter { tracks[$0].label == hit.label && tracks[$0].isMissed }
        let jumps = missed.map { (track: $0, length: Tracker.jump(from: tracks[$0].box, to: hit.box)) }
        if let nearest = jumps.min(by: { $0.length < $1.length }), nearest.length < Tracker.longestJump {
            tracks[nearest.track].jump(to: hit, heat: heat)
        } else {
            tracks.append(Track(hit, heat: heat))
        }
    }

    /// Those that are gone, and the worse of two that have come to rest on one thing.
    private mutating func dropTracks() {
        var kept: [Track] = []
        for track in tracks.sorted(by: { $0.hit.odds > $1.hit.odds }) where !track.isGone {
            if !kept.contains(where: { track.hit.isOne(with: $0.hit) }) { kept.append(track) }
        }
        tracks = kept
    }

    /// From middle to middle, in longer sides of `start`.
    private static func jump(from start: Corners, to end: Corners) -> Double {
        let step: Offset = end.middle - start.middle
        return (step * step).sum().squareRoot() / max(start.width, start.height, 1)
    }

    /// The part with the box nearest its middle, or the whole frame if no part holds the box.
    private static func tile(round box: Corners, among regions: [Corners]) -> Int {
        let parts = regions.indices.dropFirst()
        let nearest = parts.min { jump(from: box, to: regions[$0]) < jump(from: box, to: regions[$1]) } ?? 0
        return box.share(inside: regions[nearest]) > inTileAbove ? nearest : 0
    }
}
