"""weights.safetensors: the key under which each of a model's arrays is stored.

The keys are the stored format. Rename the classes' fields freely, but never a key.
"""

import numpy as np
import safetensors.numpy

from cervikit.core.arrays import Array
from cervikit.labor.models.categorical import CategoricalNetwork
from cervikit.labor.models.forecasters import Forecasters, Method, NetworkForecaster, ProcessForecaster
from cervikit.labor.models.gaussian_process import GaussianProcess, Prior
from cervikit.labor.models.grid import Grid
from cervikit.labor.models.kernel import Covariance
from cervikit.labor.models.outlook import HoursNetwork, OutlookForecaster
from cervikit.labor.models.perceptron import Perceptrons
from cervikit.labor.models.sparse_regression import Spread
from cervikit.labor.models.standardiser import Standardiser

WEIGHTS = "weights.safetensors"
Arrays = dict[str, Array]


def encode_weights(forecasters: Forecasters, outlook: OutlookForecaster | None) -> bytes:
    own = forecasters.own
    population = forecasters.population
    arrays = {
        **_store_standardiser(own.standardiser, "own.inputs"),
        **_store_network(own.network, "own.network"),
        **_store_standardiser(population.standardiser, "population.inputs"),
        **_store_network(population.network, "population.network"),
    }
    if isinstance(own, ProcessForecaster):
        arrays |= _store_process(own.process, "own.process")
        arrays["own.adapt"] = np.array(own.adapt)
        arrays["own.contraction_rate"] = np.array(own.contraction_rate)
    if outlook:
        arrays |= _store_outlook(outlook, "outlook")
    # safetensors writes an array's memory as it lies, and reads it back as rows.
    return safetensors.numpy.save({key: np.array(values, order="C") for key, values in arrays.items()})


def decode_weights(content: bytes, method: Method) -> tuple[Forecasters, OutlookForecaster | None]:
    """Raises KeyError for an array that is missing, and ValueError if the content is not in safetensors' format."""
    try:
        arrays = safetensors.numpy.load(content)
    except safetensors.SafetensorError as error:
        raise ValueError(str(error)) from error
    outlook = _read_outlook(arrays, "outlook") if "outlook.anchors" in arrays else None
    return _read_forecasters(arrays, method), outlook


def _read_forecasters(arrays: Arrays, method: Method) -> Forecasters:
    population = NetworkForecaster(
        standardiser=_read_standardiser(arrays, "population.inputs"),
        network=_read_network(arrays, "population.network"),
    )
    standardiser = _read_standardiser(arrays, "own.inputs")
    network = _read_network(arrays, "own.network")
    if method == "default":
        return Forecasters(NetworkForecaster(standardiser, network), population)
    process = _read_process(arrays, "own.process")
    rate = float(arrays.get("own.contraction_rate", np.nan))
    return Forecasters(ProcessForecaster(process, bool(arrays["own.adapt"]), standardiser, network, rate), population)


def _store_outlook(outlook: OutlookForecaster, prefix: str) -> Arrays:
    return {
        **_store_standardiser(outlook.standardiser, f"{prefix}.inputs"),
        f"{prefix}.anchors": outlook.hours.anchor_weights,
        **_store_network(outlook.hours.network, f"{prefix}.hours"),
        f"{prefix}.levels": outlook.levels,
        **(_store_network(outlook.caesarean, f"{prefix}.caesarean") if outlook.caesarean else {}),
    }


def _read_outlook(arrays: Arrays, prefix: str) -> OutlookForecaster:
    has_caesareans = f"{prefix}.caesarean.usual" in arrays
    return OutlookForecaster(
        standardiser=_read_standardiser(arrays, f"{prefix}.inputs"),
        hours=HoursNetwork(arrays[f"{prefix}.anchors"], _read_network(arrays, f"{prefix}.hours")),
        levels=arrays[f"{prefix}.levels"],
        caesarean=_read_network(arrays, f"{prefix}.caesarean") if has_caesareans else None,
    )


def _store_standardiser(standardiser: Standardiser, prefix: str) -> Arrays:
    return {
        f"{prefix}.columns": standardiser.columns,
        f"{prefix}.centre": standardiser.centre,
        f"{prefix}.scale": standardiser.scale,
        f"{prefix}.low": standardiser.low,
        f"{prefix}.high": standardiser.high,
        f"{prefix}.marked": standardiser.flagged,
    }


def _read_standardiser(arrays: Arrays, prefix: str) -> Standardiser:
    return Standardiser(
        columns=arrays[f"{prefix}.columns"],
        centre=arrays[f"{prefix}.centre"],
        scale=arrays[f"{prefix}.scale"],
        low=arrays[f"{prefix}.low"],
        high=arrays[f"{prefix}.high"],
        flagged=arrays[f"{prefix}.marked"],
    )


def _store_network(network: CategoricalNetwork, prefix: str) -> Arrays:
    return {
        **_store_perceptrons(network.perceptrons, f"{prefix}.layers"),
        f"{prefix}.grid.values": network.grid.values,
        f"{prefix}.grid.used": network.grid.used,
        f"{prefix}.grid.charted": np.where(network.grid.is_charted, 1, np.nan),
        f"{prefix}.usual": network.default_anchors,
    }


def _read_network(arrays: Arrays, prefix: str) -> CategoricalNetwork:
    return CategoricalNetwork(
        perceptrons=_read_perceptrons(arrays, f"{prefix}.layers"),
        grid=Grid(
            values=arrays[f"{prefix}.grid.values"],
            used=arrays[f"{prefix}.grid.used"],
            is_charted=arrays[f"{prefix}.grid.charted"] == 1,
        ),
        default_anchors=arrays[f"{prefix}.usual"],
    )


def _store_perceptrons(perceptrons: Perceptrons, prefix: str) -> Arrays:
    return {
        f"{prefix}.first": perceptrons.first_weights,
        f"{prefix}.first_bias": perceptrons.first_bias,
        f"{prefix}.second": perceptrons.second_weights,
        f"{prefix}.second_bias": perceptrons.second_bias,
        f"{prefix}.last": perceptrons.output_weights,
        f"{prefix}.last_bias": perceptrons.output_bias,
        f"{prefix}.direct": perceptrons.shortcut,
    }


def _read_perceptrons(arrays: Arrays, prefix: str) -> Perceptrons:
    return Perceptrons(
        first_weights=arrays[f"{prefix}.first"],
        first_bias=arrays[f"{prefix}.first_bias"],
        second_weights=arrays[f"{prefix}.second"],
        second_bias=arrays[f"{prefix}.second_bias"],
        output_weights=arrays[f"{prefix}.last"],
        output_bias=arrays[f"{prefix}.last_bias"],
        shortcut=arrays[f"{prefix}.direct"],
    )


def _store_process(process: GaussianProcess, prefix: str) -> Arrays:
    arrays = {
        **_store_standardiser(process.standardiser, f"{prefix}.inputs"),
        f"{prefix}.outputs": process.outputs,
        **_store_perceptrons(process.birth_prior.mean, f"{prefix}.mean"),
        **_store_covariance(process.birth_prior.covariance, f"{prefix}.within_birth"),
        **_store_perceptrons(process.cohort_prior.mean, f"{prefix}.population_mean"),
        **_store_covariance(process.cohort_prior.covariance, f"{prefix}.population"),
        f"{prefix}.inducing": process.inducing_points,
        f"{prefix}.weights": process.inducing_weights,
    }
    if process.spread:
        arrays[f"{prefix}.basis"] = process.spread.basis
        arrays[f"{prefix}.eigenvalues"] = process.spread.eigenvalues
    return arrays


def _read_process(arrays: Arrays, prefix: str) -> GaussianProcess:
    has_spread = f"{prefix}.basis" in arrays
    return GaussianProcess(
        standardiser=_read_standardiser(arrays, f"{prefix}.inputs"),
        outputs=arrays[f"{prefix}.outputs"],
        birth_prior=Prior(
            mean=_read_perceptrons(arrays, f"{prefix}.mean"),
            covariance=_read_covariance(arrays, f"{prefix}.within_birth"),
        ),
        cohort_prior=Prior(
            mean=_read_perceptrons(arrays, f"{prefix}.population_mean"),
            covariance=_read_covariance(arrays, f"{prefix}.population"),
        ),
        inducing_points=arrays[f"{prefix}.inducing"],
        inducing_weights=arrays[f"{prefix}.weights"],
        spread=Spread(arrays[f"{prefix}.basis"], arrays[f"{prefix}.eigenvalues"]) if has_spread else None,
    )


def _store_covariance(covariance: Covariance, prefix: str) -> Arrays:
    return {
        f"{prefix}.log_weights": covariance.log_weights,
        f"{prefix}.log_variances": covariance.log_variances,
        f"{prefix}.log_strengths": covariance.log_signal_to_noise,
        f"{prefix}.whitening": covariance.whitening,
    }


def _read_covariance(arrays: Arrays, prefix: str) -> Covariance:
    return Covariance(
        log_weights=arrays[f"{prefix}.log_weights"],
        log_variances=arrays[f"{prefix}.log_variances"],
        log_signal_to_noise=arrays[f"{prefix}.log_strengths"],
        whitening=arrays[f"{prefix}.whitening"],
    )
