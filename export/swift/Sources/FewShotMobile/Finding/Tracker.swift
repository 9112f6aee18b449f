/// Keeps up with a stream of frames: it looks again where things last were, and scans the rest a part at a time
/// (docs/specifications/finder.md, "Following").
struct Tracker {
    /// Of the trunk, shared between tiles and closer looks.
    private static let callsAFrame = 3
    /// The looks of a frame that tracks may not take, so that a crowded scene still lets things enter.
    private static let newPlaces = 2
    private static let inViewAbove = 0.25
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
    private var holding: Holding
    private var rota: Rota
    private var tracks: [Track]

    /// Starts with a full search of `first`. Every later frame must be of its size.
    init(finder: Finder, first: Photo) throws {
        self.finder = finder
        tiling = finder.tiling(of: first)
        frame = first.frame
        motion = CameraMotion(first: first)
        let thumbnail = Stillness.thumbnail(of: first)
        stillness = Stillness(first: thumbnail, tiles: tiling.regions.count)
        holding = Holding(first: thumbnail, tiles: tiling.regions.count)
        rota = Rota(regions: tiling.regions)
        let heatMap = try finder.scan(Array(tiling.regions.indices), of: tiling, in: first)
        hits = try finder.verify(heatMap, in: first)
        tracks = hits.filter { $0.odds >= Track.keptFrom }.map {
            Track($0, heat: heatMap.heat(at: $0.box), earlierOdds: [$0.odds, $0.odds])
        }
    }

    mutating func advance(to photo: Photo) throws {
        let thumbnail = Stillness.thumbnail(of: photo)
        if stillness.rests(at: thumbnail) { return }
        let shift = motion.shift(to: photo)
        if holding.mayRest(at: thumbnail, shift: shift / Offset(frame.width, frame.height)), canWait(after: shift) {
            for index in tracks.indices { tracks[index].box = tracks[index].box.moved(by: shift) }
            return answer(guesses: hits)
        }
        moveTracks(by: shift)
        let lookCalls = tracks.count + Tracker.newPlaces <= FinderGraphs.quarters ? 1 : 2
        let tiles = rota.next(Tracker.callsAFrame - lookCalls, for: tracks, isLocked: isLocked)
        holding.noteLook(at: thumbnail, tilesScanned: tiles.count)
        try search(tiles, of: photo, looks: lookCalls * FinderGraphs.quarters)
    }

    /// Whether every sought object is surely in view, so that a scan could only find copies.
    private var isLocked: Bool { Set(tracks.filter(\.isSure).map(\.label)).count == finder.labels.count }

    /// A steady camera rests by its own rule, which sees smaller changes.
    private func canWait(after shift: Offset) -> Bool {
        if stillness.isSteady || (holding.tilesOwed > 0 && !isLocked) { return false }
        return tracks.allSatisfy { $0.isSettled && isInView($0.box.moved(by: shift)) }
    }

    private func isInView(_ box: Corners) -> Bool { box.share(inside: frame) > Tracker.inViewAbove }

    private mutating func answer(guesses: [Hit]) {
        let tracked = Set(tracks.map(\.label))
        let own = tracks.map { Hit(label: $0.label, odds: $0.hit.odds, box: $0.box.clipped(to: frame)) }
        hits = Hit.distinct(own + guesses.filter { !tracked.contains($0.label) })
    }

    private mutating func search(_ tiles: [Int], of photo: Photo, looks: Int) throws {
        let heatMap = try finder.scan(tiles, of: tiling, in: photo)
        let candidates = tiles.isEmpty ? [] : heatMap.candidates()
        noteScan(of: tiles.map { tiling.regions[$0] }, heatMap: heatMap, candidates: candidates)

        let untracked = Candidate.placesToLook(candidates.filter { !isTracked($0) }, looksACall: finder.looksACall)
        let newPlaces = Array(untracked.prefix(max(looks - tracks.count, Tracker.newPlaces)))
        let urgency = tracks.map { $0.framesUnseen + ($0.isUndecided ? 2 : 0) }
        let due = Array(tracks.indices.sorted { urgency[$0] > urgency[$1] }.prefix(looks - newPlaces.count))
        try look(atTracks: due, and: newPlaces, in: photo, heatMap: heatMap)

        dropTracks()
        answer(guesses: candidates.filter(\.isBest).map(finder.unseen))
    }

    private mutating func moveTracks(by shift: Offset) {
        tracks = tracks.compactMap { track in
            var moved = track
            moved.move(by: shift)
            guard isInView(moved.box) else { return nil }
            moved.box = moved.box.clipped(to: frame)
            return moved
        }
    }

    private mutating func noteScan(of regions: [Corners], heatMap: HeatMap, candidates: [Candidate]) {
        let strong = candidates.filter { $0.heat >= HeatMap.strongHeat }.map(finder.unseen)
        for (index, track) in tracks.enumerated() {
            let share = regions.map { track.box.share(inside: $0) }.max() ?? 0
            guard share > Rota.inTileAbove else { continue }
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
        let jumps = missed.map { (track: $0, length: tracks[$0].box.leap(to: hit.box)) }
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
}
